//! Couplings, against models whose own are known.

use std::collections::HashSet;

use contradiv::{ColumnOptions, ndarray::Array1};

use super::*;

const SIDE: usize = 6;

fn couplings(model: &Model, table: &Table) -> Result<Table> {
    model.couplings(table, &mut Context::new())
}

/// The ends of the lattice's 60 edges.
fn edges() -> Vec<[usize; 2]> {
    let across = (0..SIDE * SIDE).filter(|site| site % SIDE + 1 < SIDE).map(|site| [site, site + 1]);
    across.chain((0..SIDE * (SIDE - 1)).map(|site| [site, site + SIDE])).collect()
}

/// By Gibbs sweeps, with a coupling of 0.35 between spins.
fn ising_rows(count: usize) -> Table {
    let (mut random, mut spins) = (SmallRng::seed_from_u64(0), [1.0; SIDE * SIDE]);
    let neighbors =
        |site: usize| edges().into_iter().filter(move |edge| edge.contains(&site)).map(move |[a, b]| a + b - site);
    let neighbors: Vec<Vec<usize>> = (0..SIDE * SIDE).map(|site| neighbors(site).collect()).collect();
    let mut rows = Array2::zeros((count, SIDE * SIDE));
    for mut row in rows.rows_mut() {
        for site in (0..SIDE * SIDE).cycle().take(30 * SIDE * SIDE) {
            let field: f64 = neighbors[site].iter().map(|&other| 0.35 * spins[other]).sum();
            spins[site] = if random.random_bool(0.5 + 0.5 * field.tanh()) { 1.0 } else { -1.0 };
            row[site] = u8::from(spins[site] > 0.0);
        }
    }
    Table::from_array(rows.view())
}

#[test]
fn the_strongest_couplings_of_an_ising_lattice_are_its_edges() {
    let table = ising_rows(5000);
    let found = couplings(&fit(&table, &experts(&["bernoulli:60"]).epochs(150)), &table).unwrap().to_array().unwrap();
    let edges: HashSet<[usize; 2]> = edges().into_iter().collect();
    let strongest = || found.rows().into_iter().take(edges.len());
    let right = strongest().filter(|row| edges.contains(&[row[0] as usize - 1, row[1] as usize - 1])).count();
    assert!(found.nrows() == 630 && right >= 57, "{right} of 60");
    // Between bits, a coupling is four times that between spins.
    let mean = strongest().map(|row| row[2]).sum::<f64>() / 60.0;
    assert!((mean - 1.4).abs() < 0.3, "{mean}");
}

#[test]
fn a_coupling_is_the_log_odds_ratio() {
    let weights = Array2::from_shape_vec((1, 2), vec![2.0, -3.0]).unwrap();
    let model =
        Model::from_rbm(weights.view(), Array1::from(vec![0.3, 0.7]).view(), Array1::from(vec![0.5]).view()).unwrap();
    let softplus = |input: f64| input.exp().ln_1p();
    let truth = softplus(-0.5) - softplus(2.5) - softplus(-2.5) + softplus(0.5);
    assert!((couplings(&model, &csv("0,1\n1,1\n")).unwrap().to_array().unwrap()[[0, 2]] - truth).abs() < 1e-4);
}

#[test]
fn an_alignments_covarying_sites_get_the_highest_contact_score() {
    let mut random = SmallRng::seed_from_u64(1);
    let mut record = |number: usize| {
        let mut letters: Vec<char> = (0..8).map(|_| char::from(b"DKEL"[random.random_range(0..4)])).collect();
        letters[6] = if letters[1] == 'K' { 'D' } else { 'K' };
        format!(">{number}\n{}\n", String::from_iter(letters))
    };
    let table = read("family.fasta", (0..600).map(&mut record).collect::<String>()).unwrap();
    let found = couplings(&fit(&table, &experts(&["bernoulli:4"]).epochs(100)), &table).unwrap();
    assert_eq!(cells_of(&found)[0], ["first", "second", "coupling", "contact_score"]);
    let found = found.to_array().unwrap();
    assert!([found[[0, 0]], found[[0, 1]]] == [2.0, 7.0] && found[[0, 3]] > 3.0 * found[[1, 3]], "{found}");
    assert!(found[[0, 3]] < found[[0, 2]]);
}

#[test]
fn real_columns_have_no_couplings() {
    let table = csv("a,b\n0.1,0.7\n0.4,0.2\n0.9,0.5\n");
    assert_refused(
        couplings(&untrained(&table, ColumnOptions::new()).unwrap(), &table),
        &["binary or categorical", "has 0"],
    );
}
