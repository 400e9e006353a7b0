//! Text tables as people and spreadsheets save them.

use contradiv::io::{Decimal, Separator};

use super::*;

const CLEAN: &str = "name,size,seen\nred fox,1.5,1\nelk,-1200.25,0\nelk,,1\nowl,3,\n";

#[test]
fn ordinary_variants_give_the_clean_table() {
    let expected = cells_of(&csv(CLEAN));
    assert_eq!(expected[0], ["name", "size", "seen"]);
    assert_eq!(expected[2..], [["elk", "-1200.25", "0"], ["elk", "", "1"], ["owl", "3", ""]]);
    let variants = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace(',', ", "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', ";").replace("1.5", "1,5").replace("1200.25", "1.200,25"),
        CLEAN.replace("-1200.25", "\"-1,200.25\""),
        CLEAN.replace('\n', "\n\n").replace("owl", ",,\nowl"),
        CLEAN.replace(",,", ",NA,").replace("3,", "3,?"),
        format!("Field survey, 2024\n\n{CLEAN}"),
        format!("Field survey,,\nBy the north team,,\n,,\n{CLEAN}"),
        format!("sep=,\n{CLEAN}"),
        format!("{CLEAN}Total,-1195.75,2\n"),
        CLEAN.replace('-', "\u{2212}"),
        format!("# made by a script\n# {CLEAN}"),
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect(),
        "name   size\tseen \n\"red fox\" 1.5 1\n elk -1200.25 0\nelk NaN 1\nowl 3e0 NA\n".into(),
    ];
    for variant in variants {
        assert_eq!(try_csv(&variant).map(|table| cells_of(&table)).as_ref(), Ok(&expected), "{variant}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(
        cells_of(&io::read_from("rows.txt", &utf16[..], &ReadOptions::new(), &mut Context::new()).unwrap()),
        expected
    );
}

#[test]
fn headers_are_told_from_first_rows() {
    let names = |text: &str| csv(text).names().map(|names| names.join(" "));
    let bits = "0,1,1\n1,0,0\n".repeat(5);
    assert_eq!(names(&bits), None);
    assert_eq!(names(&format!("0,1,2\n{bits}")), Some("0 1 2".into()));
    assert_eq!(names("1,2,3\n4,5,6\n7,8,9\n"), None);
    assert_eq!(names("Real a 1 0\nReal b 0 1\n"), None);
    assert_eq!(names("pet,food\ncat,fish\ndog,meat\ncat,meat\n"), Some("pet food".into()));
    assert_eq!(names("cat,fish\ndog,meat\ncat,meat\n"), None);
    assert_eq!(names("x y z\nr1 1 2 3\nr2 3 4 5\nr3 5 6 7\n"), Some(" x y z".into()));
    assert_eq!(names("size\n1.5\n2.5\n"), Some("size".into()));
    assert_eq!(names("# a b\n1.5 2.5\n3.5 4.5\n"), Some("a b".into()));
    let readings = "0.5,2500.25,2600\n-1.5,1800,1900.5\n".repeat(10);
    assert_eq!(names(&format!("2019,2020,2021\n{readings}")), Some("2019 2020 2021".into()));
    assert_refused(try_csv(&format!("400.5,410.5,420.5\n{readings}")), &["line 1", "--header"]);
    assert_eq!(cells_of(&csv("cat,,,\ndog,1,2,3\ncat,2,3,4\n")).len(), 3);
}

#[test]
fn ambiguous_text_is_refused_until_an_option_settles_it() {
    let read = |text: &str, options: ReadOptions| {
        io::read_from("rows.csv", text.as_bytes(), &options, &mut Context::new()).map(|table| cells_of(&table))
    };
    let grouped = "a\tb\n1,234\t1\n2,500\t0\n";
    assert_refused(try_csv(grouped), &["rows.csv", "line 2", "'1,234'", "--decimal"]);
    assert_eq!(read(grouped, ReadOptions::new().decimal(Decimal::Point)).unwrap()[1][0], "1234");
    assert_eq!(read(grouped, ReadOptions::new().decimal(Decimal::Comma)).unwrap()[1][0], "1.234");

    let one_column = "size\n1,5\n2,25\n3,75\n";
    assert_refused(try_csv(one_column), &["decimal commas", "--separator"]);
    assert_eq!(read(one_column, ReadOptions::new().separator(Separator::Semicolon)).unwrap()[1], ["1.5"]);

    let mixed = "x,7,9\n1,2,3\n4,5,6\n";
    assert_refused(try_csv(mixed), &["line 1", "--header"]);
    assert_eq!(read(mixed, ReadOptions::new().header(true)).unwrap()[0], ["x", "7", "9"]);
}

#[test]
fn broken_text_is_refused_with_its_line() {
    assert_refused(try_csv("a,b,c\r\n1,2,3\r\n\r\n4,5\r\n6,7,8\r\n"), &["rows.csv", "line 4", "2 cells"]);
    assert_refused(try_csv("1,2,3\n4,5,6\n7,8,9,10"), &["line 3", "4 cells"]);
    assert_refused(try_csv("1,2\n4,5,6\n7,8,9\n"), &["line 1", "2 cells"]);
    assert_refused(try_csv("a,b\n1,x\n2,\"y\n3,z\n"), &["line 3", "quote"]);
    assert_refused(try_csv("a,b\n"), &["rows.csv", "no rows"]);
    assert_refused(try_csv("\n\n"), &["no rows"]);
    assert_refused(try_csv(""), &["empty"]);
    let latin = io::read_from("rows.csv", &b"a,b\n1,caf\xe9\n"[..], &ReadOptions::new(), &mut Context::new());
    assert_refused(latin, &["line 2", "UTF-8"]);
}

#[test]
fn text_that_comes_after_the_sample_keeps_the_numbers_before_it() {
    let table = csv(&format!("grade,x\n{}none,1\n", "1,0\n,0\n2.5,1\n".repeat(20_000)));
    assert_eq!([0, 1, 2, 60_000].map(|row| table.cell(row, 0).to_string()), ["1", "", "2.5", "none"]);
}

#[test]
fn a_later_files_header_is_known_by_the_models_names() {
    let model =
        fit(&csv(&format!("0,1,2\n{}", "0.5,10.5,7.25\n1.5,20.5,3.25\n".repeat(5))), &TrainOptions::new().epochs(1));
    let later =
        io::read_from("b.csv", &b"2,1,0\n7.25,10.5,0.5\n"[..], &ReadOptions::new().like(&model), &mut Context::new());
    assert_eq!(scores(&model, &later.unwrap()), scores(&model, &csv("0.5,10.5,7.25")));
}

#[test]
fn a_long_file_is_the_same_wherever_its_pieces_are_cut() {
    // Most line ends are within quotes, so most pieces start within a cell.
    let note = |row: usize| format!("a,{}\n1,2\n\n3,\"4\"\nz", row % 7);
    let line = |row: usize| {
        format!("\"{}\",{}\n", note(row).replace('"', "\"\""), if row < 30_000 { 1.0 } else { row as f64 / 10.0 })
    };
    let text = format!("note,x\n{}", (0..60_000).map(line).collect::<String>());
    let cells = cells_of(&csv(&text));
    assert_eq!((cells.len(), &cells[1][1][..], &cells[60_000][1][..]), (60_001, "1", "5999.9"));
    assert!((0..60_000).all(|row| cells[row + 1][0] == note(row)));
    assert_refused(try_csv(&(text + "ragged\n")), &["line 300002"]);
}
