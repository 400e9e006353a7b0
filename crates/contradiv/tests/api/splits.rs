//! Splits that do not leak.

use contradiv::{Returns, Split, SplitOptions};

use super::*;

fn split_by(table: &Table, rule: Option<&str>, seed: u64) -> Result<Split> {
    contradiv::split(
        table,
        &SplitOptions::new().by(rule.map(|rule| rule.parse().unwrap())),
        &mut Context::new().seed(seed),
    )
}

fn numbered(rows: usize) -> Table {
    csv(&format!(
        "number,site,x\n{}",
        (0..rows).map(|row| format!("{row},s{},{}\n", row % 10, row % 2)).collect::<String>()
    ))
}

fn numbers(table: &Table) -> Vec<usize> {
    cells_of(table)[1..].iter().map(|row| row[0].parse().unwrap()).collect()
}

#[test]
fn each_rule_divides_all_the_rows_in_its_own_way() {
    let test_rows = |rule, seed| {
        let parts = split_by(&numbered(200), rule, seed).unwrap();
        let (mut all, test) = (numbers(&parts.train), numbers(&parts.test));
        assert!(all.is_sorted() && test.is_sorted() && test.len() == 40);
        all.extend(&test);
        all.sort_unstable();
        assert_eq!(all, (0..200).collect::<Vec<_>>());
        test
    };
    assert_eq!(test_rows(Some("last"), 0), (160..200).collect::<Vec<_>>());
    assert_eq!(test_rows(Some("blocks:20"), 0), (0..200).filter(|row| row / 20 % 5 == 4).collect::<Vec<_>>());
    assert!(test_rows(None, 0) == test_rows(Some("random"), 0) && test_rows(None, 0) != test_rows(None, 1));
    let sites: std::collections::BTreeSet<usize> =
        test_rows(Some("group:Site"), 0).iter().map(|row| row % 10).collect();
    assert_eq!(sites.len(), 2);
    assert_refused(split_by(&numbered(10), Some("blocks:20"), 0), &["cannot be divided", "--by"]);
}

#[test]
fn no_test_sequence_is_like_a_training_one() {
    let (mut random, mut text) = (SmallRng::seed_from_u64(0), String::new());
    let mut letter = || b"ACDEFGHIKLMNPQRSTVWY"[random.random_range(0..20)];
    for family in 0..30 {
        // A chain of mutants, whose ends are related only through the middle.
        let mut sequence: Vec<u8> = (0..40).map(|_| letter()).collect();
        for member in 0..5 {
            sequence[member * 7..][..7].fill_with(&mut letter);
            text += &format!(">f{family}m{member}\n{}\n", String::from_utf8_lossy(&sequence));
        }
    }
    let leaks = |rule| {
        let parts = split_by(&read("a.fa", &text).unwrap(), rule, 0).unwrap();
        let (train, test) = (cells_of(&parts.train), cells_of(&parts.test));
        assert_eq!(test.len(), 30);
        let are_alike = |a: &Vec<String>, b: &Vec<String>| a.iter().zip(b).filter(|(a, b)| a == b).count() >= 32;
        test.iter().filter(|held| train.iter().any(|kept| are_alike(held, kept))).count()
    };
    assert!(leaks(None) == 0 && leaks(Some("random")) > 15);
}

#[test]
fn dated_prices_are_split_at_the_end_or_as_returns() {
    let prices = csv(&format!(
        "day,a\n{}",
        (0..21).map(|day| format!("2024-01-{:02},{}\n", day + 1, 1 << day)).collect::<String>()
    ));
    assert_eq!(split_by(&prices, None, 0).unwrap().rule.to_string(), "last");
    let blocks = SplitOptions::new().by("blocks:2".parse::<contradiv::SplitRule>().unwrap());
    let mut listener = Listener::default();
    let parts =
        contradiv::split(&prices, &blocks.clone().returns(Returns::Log), &mut Context::new().observer(&mut listener))
            .unwrap();
    assert!(
        cells_of(&parts.train)[1..].iter().all(|row| row[1].starts_with("0.6931471")) && listener.warnings.is_empty()
    );
    contradiv::split(&prices, &blocks, &mut Context::new().observer(&mut listener)).unwrap();
    assert!(listener.warnings[0].contains("--returns"));
}
