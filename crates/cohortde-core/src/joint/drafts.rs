//! A gene's variances as they are measured, before the other genes moderate them.

use super::noise::Leaf;
use super::width::Deviate;
use crate::effect::moderate::{Prior, Variance};

/// A variance before moderation.
#[derive(Clone, Copy, Default)]
pub struct Measured {
    /// The estimate over what was expected; without degrees of freedom where there is none.
    pub ratio: Variance,
    /// The share of what was expected that is between donors.
    pub share: f64,
}

impl Measured {
    /// The ratio, given the other genes.
    pub fn moderated(self, prior: &Prior) -> Variance {
        prior.at(self.share).given(self.ratio)
    }
}

/// The average over cell types, or one cell type's rest.
#[derive(Clone, Copy, Default)]
pub struct Part {
    /// The effect's part, squared; for a rest, scaled up by what the average took of its error.
    pub square: f64,
    /// The variance. Until it is moderated, this is what a typical gene would have.
    pub variance: Variance,
    /// What the residuals say of it; for a rest, beyond [`Whole::pooled`].
    pub measured: Measured,
    /// What the variance is multiplied by, because hidden factors line up with the labels.
    pub hidden: f64,
}

/// One gene in one cell type.
#[derive(Clone, Copy, Default)]
pub struct Draft {
    /// The effect, and its loading if the common factor has a variance of 1.
    pub leaf: Leaf,
    /// Its weight in the average.
    pub weight: f64,
    /// Its rest, whose variance is 0 where there is no test.
    pub rest: Part,
    /// The power of [`Whole::pooled`] that applies to it.
    pub power: f64,
}

/// One gene.
#[derive(Clone, Copy, Default)]
pub struct Whole {
    /// The average; not measured where the gene is tested in one cell type only.
    pub average: Part,
    /// The rests' variances, pooled.
    pub pooled: Measured,
}

/// Some genes under one labelling.
#[derive(Clone, Default)]
pub struct Drafts {
    /// By gene, then by cell type.
    pub leaves: Vec<Draft>,
    /// By gene.
    pub genes: Vec<Whole>,
}

impl Drafts {
    /// A part of a gene's effects over its moderated standard error, if it has that part.
    pub fn deviate(&self, gene: usize, part: usize) -> Option<Deviate> {
        let Part { square, variance, measured, .. } = self.part(gene, part);
        (variance.scale > 0.0)
            .then(|| Deviate { square: square / variance.scale, share: measured.share })
    }

    /// A gene's average for 0, and after that each cell type's rest.
    pub fn part(&self, gene: usize, part: usize) -> &Part {
        match part.checked_sub(1) {
            None => &self.genes[gene].average,
            Some(at) => &self.leaves[gene * (self.leaves.len() / self.genes.len()) + at].rest,
        }
    }
}
