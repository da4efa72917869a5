//! `distances.tsv`.

use std::io::{self, Write};

use cohortde_core::ideas::pairs;

use super::table::field;
use crate::Analysis;

impl Analysis {
    /// Writes [`Self::distances`] as a table with a row per gene, cell type and pair of samples.
    pub fn write_distances(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "gene\tcell_type\tsample_a\tsample_b\tdistance")?;
        let (mut text, mut digits) = (String::new(), zmij::Buffer::new());
        for distances in &self.distances {
            let cell_type = &self.cohort.cell_types[distances.cell_type];
            let label = |&sample: &usize| field(&self.cohort.samples[sample]) + "\t";
            let samples: Vec<String> = cell_type.samples.iter().map(label).collect();
            let mut values = distances.values.iter();
            for &gene in &distances.genes {
                let start =
                    format!("{}\t{}\t", field(&self.cohort.genes[gene]), field(&cell_type.name));
                text.clear();
                for ((a, b), &value) in pairs(samples.len()).zip(&mut values) {
                    text.extend([&start, &samples[a], &samples[b], digits.format(value), "\n"]);
                }
                out.write_all(text.as_bytes())?;
            }
        }
        Ok(())
    }
}
