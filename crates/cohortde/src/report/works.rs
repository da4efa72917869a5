//! The works that the methods paragraph may cite.

/// How the text cites each work, and the work.
pub(super) const WORKS: [(&str, &str); 10] = [
    (
        "Anders and Huber 2010",
        "Anders S, Huber W (2010). Differential expression analysis for sequence count data. \
         Genome Biology 11:R106.",
    ),
    (
        "Anderson 2001",
        "Anderson MJ (2001). A new method for non-parametric multivariate analysis of variance. \
         Austral Ecology 26:32–46.",
    ),
    (
        "Benjamini and Hochberg 1995",
        "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and \
         powerful approach to multiple testing. Journal of the Royal Statistical Society B 57:289–300.",
    ),
    (
        "Eraslan et al. 2019",
        "Eraslan G, Simon LM, Mircea M, Mueller NS, Theis FJ (2019). Single-cell RNA-seq denoising \
         using a deep count autoencoder. Nature Communications 10:390.",
    ),
    (
        "Huang et al. 2018",
        "Huang M, Wang J, Torre E, et al. (2018). SAVER: gene expression recovery for single-cell \
         RNA sequencing. Nature Methods 15:539–542.",
    ),
    (
        "Love et al. 2014",
        "Love MI, Huber W, Anders S (2014). Moderated estimation of fold change and dispersion for \
         RNA-seq data with DESeq2. Genome Biology 15:550.",
    ),
    (
        "Storey 2002",
        "Storey JD (2002). A direct approach to false discovery rates. Journal of the Royal \
         Statistical Society B 64:479–498.",
    ),
    (
        "Xu et al. 2025",
        "Xu Y, Zhang W, Wu H (2025). scDETECT: a novel statistical model accounting for cell type \
         correlation in single-cell RNA-seq differential expression analysis. Briefings in \
         Bioinformatics, doi:10.1093/bib/bbaf556.",
    ),
    (
        "Zhang et al. 2022",
        "Zhang M, Liu S, Miao Z, et al. (2022). IDEAS: individual level differential expression \
         analysis for single-cell RNA-seq data. Genome Biology 23:33.",
    ),
    (
        "Zhao et al. 2015",
        "Zhao N, Chen J, Carroll IM, et al. (2015). Testing in microbiome-profiling studies with \
         MiRKAT, the microbiome regression-based kernel association test. American Journal of Human \
         Genetics 96:797–807.",
    ),
];
