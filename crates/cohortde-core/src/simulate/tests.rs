use super::*;
use crate::deseq2;
use crate::monitor::Silent;

fn moments(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, values.iter().map(|v| (v - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64)
}

fn simulation(scenario: Scenario, options: Options) -> Simulation {
    Simulation::new(&Options { scenario, ..options }).unwrap()
}

#[test]
fn counts_have_the_negative_binomial_s_moments() {
    let (means, alphas) = ([0.1, 2.0, 25.0, 400.0, 5.0], [0.5, 2.0, 0.01, 0.3, 0.2]);
    let dropouts = vec![0.0, 0.0, 0.0, 0.0, 0.3];
    let (levels, dispersions) = (means.map(f64::ln).to_vec(), alphas.to_vec());
    let profile = counts::Profile { levels, dispersions, dropouts, spreads: Vec::new() };
    let (random, mut block, cells) = (&mut stream(1, &[]), Block::default(), 100_000);
    let scratch = &mut counts::Scratch::default();
    (0..cells).for_each(|_| counts::draw(&profile, 0.0, random, scratch, &mut block));
    for (gene, (_, counts)) in block.transposed(5).lines().enumerate() {
        let mut counts: Vec<f64> = counts.iter().copied().map(f64::from).collect();
        counts.resize(cells, 0.0);
        let ((mean, variance), dropout) = (moments(&counts), profile.dropouts[gene]);
        let want = means[gene] * (1.0 - dropout);
        assert!((mean / want - 1.0).abs() < 0.03, "{mean} against {want}");
        let want = want * (1.0 + means[gene] * (alphas[gene] + dropout));
        assert!((variance / want - 1.0).abs() < 0.05, "{variance} against {want}");
    }
}

#[test]
fn a_cell_depends_on_the_seed_and_not_on_its_run() {
    let options = Options { genes: Some(200), ..Options::default() };
    let one = simulation(Scenario::Ideas, options.clone());
    assert_eq!(one.cells(3, 0, 0..9).line(7), one.cells(3, 0, 7..8).line(0));
    let other = simulation(Scenario::Ideas, Options { seed: 5, ..options });
    assert_ne!(one.cells(3, 0, 0..1), other.cells(3, 0, 0..1));
}

#[test]
fn the_papers_designs_have_their_sizes_and_shares() {
    let ideas = simulation(Scenario::Ideas, Options::default());
    let kinds = |of: fn(Change) -> bool| (0..8000).filter(|&g| of(ideas.change(0, g))).count();
    assert_eq!(kinds(|change| matches!(change, Change::Mean(_))), 1000);
    assert_eq!(kinds(|change| matches!(change, Change::Dispersion(_))), 1000);
    assert_eq!(ideas.samples().iter().filter(|s| s.is_case && s.cells == [360]).count(), 13);

    let scdetect = simulation(Scenario::Scdetect, Options::default());
    assert_eq!(scdetect.samples().iter().flat_map(|s| &s.cells).sum::<usize>(), 200_000);
    let shares = [
        (0..1, 1.0),
        (5..6, 1.0),
        (2..4, 0.9),
        (4..6, 0.9),
        (1..4, 0.75),
        (0..4, 0.6),
        (0..6, 0.4),
    ];
    for (types, share) in shares {
        let in_all =
            |&gene: &usize| types.clone().all(|k| scdetect.change(k, gene) != Change::None);
        assert_eq!((0..13_653).filter(in_all).count() as f64, f64::round(share * 0.2 * 13_653.0));
    }
}

#[test]
fn fitted_changes_follow_the_truth() {
    for (scenario, cell_type, cells) in
        [(Scenario::Cohort, 2, 200), (Scenario::Ideas, 0, 100), (Scenario::Scdetect, 2, 600)]
    {
        let levels = Some(vec![3.0; 600]);
        let options =
            Options { cells: Some(cells), changed: Some(0.3), levels, ..Options::default() };
        let simulation = simulation(scenario, options);
        let summaries = simulation.summaries(cell_type, Wanted::default()).unwrap();
        let samples: Vec<&[u32]> = summaries.iter().map(|summary| &summary.counts[..]).collect();
        let test = deseq2::fit(&samples, &[&simulation.design()], &Silent).unwrap().tests.remove(0);
        let (mut product, mut square, mut null) = (0.0, 0.0, Vec::new());
        for gene in 0..600 {
            match simulation.change(cell_type, gene) {
                Change::Mean(change) => {
                    product += change * test.log2_fold_change[gene] * std::f64::consts::LN_2;
                    square += change * change;
                }
                _ => null.push(test.stat[gene]),
            }
        }
        assert!((product / square - 1.0).abs() < 0.12, "{scenario:?}: {}", product / square);
        assert!((moments(&null).1 - 1.0).abs() < 0.3, "{scenario:?}: {:?}", moments(&null));
    }
}

#[test]
fn dispersion_changes_keep_the_mean_and_donors_are_alike_across_cell_types() {
    let ideas = simulation(Scenario::Ideas, Options { paired: true, ..Options::default() });
    let log_variances = |sample: usize| {
        let counts::Profile { levels, dispersions, .. } = genes::profile(&ideas, sample, 0);
        (0..8000).map(move |g| [levels[g], levels[g] + (dispersions[g] * levels[g].exp()).ln_1p()])
    };
    let pairs = log_variances(0).zip(log_variances(10)).enumerate();
    let raised = pairs.filter(|(g, _)| ideas.change(0, *g) == Change::Dispersion(1.5_f64.ln()));
    let (means, variances): (Vec<_>, Vec<_>) =
        raised.map(|(_, (a, b))| (b[0] - a[0], b[1] - a[1])).unzip();
    assert!(moments(&means).0.abs() < 0.02 && (moments(&variances).0 - 1.5_f64.ln()).abs() < 0.03);

    let cohort = simulation(Scenario::Cohort, Options { genes: Some(8000), ..Options::default() });
    let gap = |cell_type: usize| -> Vec<f64> {
        let [a, b] = [0, 2].map(|sample| genes::profile(&cohort, sample, cell_type).levels);
        a.iter().zip(b).map(|(a, b)| a - b).collect()
    };
    let correlation = crate::linalg::dot(&gap(0), &gap(4)) / crate::linalg::dot(&gap(0), &gap(0));
    assert!((0.35..0.65).contains(&correlation), "{correlation}");
    let changed = (0..8000).filter(|&gene| cohort.change(3, gene) != Change::None).count();
    assert!((720..880).contains(&changed), "{changed}");
}

#[test]
fn sizes_out_of_range_are_refused_by_name() {
    let default = Options::default;
    for (options, flag) in [
        (Options { donors: Some(0), ..default() }, "--donors"),
        (Options { cells: Some(usize::MAX), ..default() }, "--cells"),
        (Options { genes: Some(0), ..default() }, "--genes"),
        (Options { changed: Some(f64::NAN), ..default() }, "--changed"),
        (Options { levels: Some(vec![-1.0]), ..default() }, "--levels"),
    ] {
        assert!(Simulation::new(&options).unwrap_err().to_string().starts_with(flag));
    }
}
