use rand::RngExt;

use super::layout::{Intercepts, Layout};
use super::solve::Solver;
use super::*;
use crate::cells::Patch;
use crate::design::Donors;
use crate::linalg::{Mat, Span, dot, from_columns};
use crate::math::lanes::Lanes;
use crate::monitor::Silent;
use crate::random::stream;
use crate::simulate::{Options, Simulation};
use crate::summary::Wanted;
use crate::testing::share_below;

/// A covariate, a tested variable and donors of one to three samples, related as asked.
fn small_design(intercepts: Intercepts) -> Design {
    let donors = vec![0, 0, 1, 1, 1, 2, 3, 3, 4, 4, 5, 5];
    let covariate: Vec<f64> = (0..12).map(|row| f64::from(row * row % 7)).collect();
    let rare: Vec<f64> = (0..12).map(|row| f64::from(row == 2 || row == 7)).collect();
    let within: Vec<f64> = (0..12).map(|row| f64::from(row % 2)).collect();
    let between: Vec<f64> = donors.iter().map(|&donor| (donor % 2) as f64).collect();
    let (tested, donors) = match intercepts {
        Intercepts::Common => (within, Donors::Independent),
        Intercepts::Fixed => (within, Donors::Within(donors)),
        Intercepts::Random => (between, Donors::Between(donors)),
    };
    Design { donors, ..Design::simple(&[rare, covariate], &tested) }
}

#[test]
fn the_solver_matches_least_squares_with_a_column_per_donor() {
    for intercepts in [Intercepts::Common, Intercepts::Fixed, Intercepts::Random] {
        let (design, mut random) = (small_design(intercepts), stream(1, &[]));
        let (layout, n, donor_variance) = (Layout::new(&design), design.len(), 0.7_f64);
        let response: Vec<f64> = (0..n).map(|_| random.random()).collect();
        let weights: Vec<f64> = (0..n).map(|_| random.random_range(0.2..5.0)).collect();
        let mut solver = Solver::new(&layout);
        solver.response = response.iter().map(|&value| value.into()).collect();
        solver.weights = weights.iter().map(|&weight| weight.into()).collect();
        solver.donor_variance.fill(donor_variance.into());
        solver.solve();
        solver.diagnose(layout.columns);

        // A random intercept is a fixed one with a further row that draws it toward 0.
        let penalised = if intercepts == Intercepts::Random { layout.donors.len() } else { 0 };
        let whiten = |column: &[f64]| -> Vec<f64> {
            let rows = column.iter().zip(&weights).map(|(value, weight)| value * weight.sqrt());
            rows.chain(vec![0.0; penalised]).collect()
        };
        let nuisance: Mat<f64> = design.with_donors(&design.nuisance());
        let mut columns: Vec<_> =
            (0..nuisance.ncols()).map(|k| whiten(nuisance.col_as_slice(k))).collect();
        for donor in 0..penalised {
            let own: Vec<f64> = layout.unit_of.iter().map(|&d| f64::from(d == donor)).collect();
            columns.push(whiten(&own));
            columns[nuisance.ncols() + donor][n + donor] = 1.0 / donor_variance.sqrt();
        }
        let span = Span::of_columns(&from_columns(n + penalised, &columns));
        let tested = span.residual(&whiten(design.tested().col_as_slice(0)));
        let (last, information) = (layout.columns - 1, dot(&tested, &tested));
        let effect = dot(&tested, &whiten(&response)) / information;
        assert!((solver.coefficients[last].0[0] - effect).abs() < 1e-10, "{intercepts:?}");
        assert!((solver.standard_error(last).0[0] - information.sqrt().recip()).abs() < 1e-10);
        // A unit's coefficient is how far the effect moves when all its responses rise by 1.
        let mut moves = vec![0.0; layout.units];
        for row in 0..n {
            moves[layout.unit_of[row]] += tested[row] * weights[row].sqrt() / information;
        }
        let factors: Vec<f64> = moves.iter().map(|_| random.random()).collect();
        let squares: Vec<f64> = moves.iter().map(|moved| moved * moved).collect();
        assert!((solver.influence(&factors)[0] - dot(&squares, &factors)).abs() < 1e-10);

        if intercepts != Intercepts::Random {
            let kept = solver.variances.iter().zip(&weights).map(|(variance, w)| variance[0] / w);
            assert!((kept.sum::<f64>() - layout.freedom).abs() < 1e-9);
            let mut one = vec![Lanes::ZERO; n];
            one[3] = Lanes::ONE;
            let variance = solver.contrast(&one).1 - solver.variances[3];
            assert!(variance.0[0].abs() < 1e-10);
        }
    }
    assert_eq!(Layout::new(&small_design(Intercepts::Random)).freedom, 4.0);
}

/// One cell type in which nothing changes, and of whose cells the cases keep a share.
fn unchanged(genes: usize, kept: f64) -> (Vec<Summary>, Design) {
    let options =
        Options { genes: Some(genes), cells: Some(300), changed: Some(0.0), ..Options::default() };
    let simulation = Simulation::new(&options).unwrap();
    let summary = |(at, sample): (usize, &crate::simulate::Sample)| {
        let cells = sample.cells[2] as f64 * if sample.is_case { kept } else { 1.0 };
        let counts = simulation.cells(at, 2, 0..cells.ceil() as usize);
        let depths: Vec<f64> =
            counts.lines().map(|line| line.1.iter().sum::<f32>().into()).collect();
        let wanted = Wanted { spread: true, ..Wanted::default() };
        Summary::of(Patch { counts: &counts, genes, depths: &depths }, wanted).unwrap()
    };
    (simulation.samples().iter().enumerate().map(summary).collect(), simulation.design())
}

#[test]
fn both_tests_hold_their_level_when_one_group_has_fewer_cells() {
    let (summaries, design) = unchanged(2000, 0.3);
    let rows: Vec<&Summary> = summaries.iter().collect();
    for quantity in [Quantity::Mean, Quantity::Dispersion] {
        let effects = Fit::new(quantity, &Samples::new(&rows), &design, &Silent).unwrap().effects;
        let size = share_below(&effects.pvalue, 0.05);
        assert!((0.03..0.065).contains(&size), "{quantity:?}: {size}");
        assert!(share_below(&effects.padj, 0.05) < 0.002);
    }
}

#[test]
fn a_gene_that_is_zero_in_one_group_has_a_finite_effect_and_is_found() {
    let (mut summaries, design) = unchanged(200, 1.0);
    let group = design.tested();
    for (row, summary) in summaries.iter_mut().enumerate() {
        let is_case = group[(row, 0)] == 1.0;
        summary.counts[0] = if is_case { summary.depths.len() as u32 } else { 0 };
        summary.counts[1] = u32::from(row == 0);
        summary.counts[2] = 0;
        summary.spread[..3].fill(Default::default());
    }
    let rows: Vec<&Summary> = summaries.iter().collect();
    let effects = mean(&rows, &design, &Silent).unwrap();
    assert_eq!(effects.status[..3], [Status::Ok, Status::LowCounts, Status::AllZero]);
    assert!((5.0..12.0).contains(&effects.log2_fold_change[0]) && effects.pvalue[0] < 1e-4);
    assert!(effects.log2_fold_change[1].is_finite() && effects.standard_error[1] > 1.0);
    assert!(effects.pvalue[1].is_nan() && effects.log2_fold_change[2].is_nan());
}

#[test]
fn an_overall_test_holds_its_level_and_has_no_fold_change() {
    let (summaries, design) = unchanged(1500, 1.0);
    let level = |level| (0..design.len()).map(|row| f64::from(row % 3 == level)).collect();
    let (second, third): (Vec<f64>, Vec<f64>) = (level(1), level(2));
    let contrast = Mat::from_fn(2, 3, |row, column| f64::from(column == row + 1));
    let design = Design { contrast, sides: None, ..Design::simple(&[second], &third) };
    let effects = mean(&summaries.iter().collect::<Vec<_>>(), &design, &Silent).unwrap();
    assert!((0.03..0.07).contains(&share_below(&effects.pvalue, 0.05)));
    assert!(effects.log2_fold_change.iter().all(|effect| effect.is_nan()));
}
