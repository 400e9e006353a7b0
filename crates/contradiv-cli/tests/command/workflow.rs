//! Runs that succeed.

use super::*;

#[test]
fn the_demo_beats_the_independent_model_and_writes_pictures() {
    let folder = Folder::new();
    assert_eq!(folder.json("demo --list")["demos"][0]["name"], "digits");
    let fit = &folder.json("demo")["held_out"];
    assert!(fit["log_likelihood"].as_f64().unwrap() > fit["independent_log_likelihood"].as_f64().unwrap() + 5.0);
    assert_eq!(fit["reliable"], true);
    for picture in ["data", "samples", "filters"] {
        assert!(folder.read(&format!("contradiv-demo/{picture}.png")).starts_with(b"\x89PNG"));
    }
    assert_eq!(&folder.json("eval contradiv-demo/digits.safetensors contradiv-demo/held-out.csv"), fit);
}

#[test]
fn every_command_works_on_a_trained_model() {
    let folder = Folder::new();
    let trained = folder.json("train bits.csv -o m.safetensors --experts bernoulli:6 --epochs 100 --valid bits.csv");
    assert_eq!((&trained["stop"], &trained["updates"]), (&"finished".into(), &400.into()));
    assert!(!folder.has("m.safetensors.checkpoint"));

    let fit = folder.json("eval m.safetensors bits.csv");
    assert_eq!(fit, trained["valid"]);
    let numbers = [
        "rows",
        "log_likelihood",
        "log_likelihood_error",
        "log_z",
        "log_z_low",
        "log_z_high",
        "independent_log_likelihood",
    ];
    assert!(
        numbers.iter().all(|field| fit[field].is_number()) && fit["reliable"] == true && fit["log_z_method"] == "exact"
    );
    let annealed = folder.json("eval m.safetensors bits.csv --log-z ais");
    assert!(
        annealed["log_z_method"] == "ais"
            && (annealed["log_z"].as_f64().unwrap() - fit["log_z"].as_f64().unwrap()).abs() < 0.1
    );

    let shape = |line: &str| {
        let written = folder.json(line);
        [&written["rows"], &written["columns"]].map(|size| size.as_u64().unwrap())
    };
    assert_eq!(shape("sample m.safetensors -n 30 -o samples.csv.gz"), [30, 16]);
    assert_eq!(shape("sample m.safetensors -o samples.png"), [100, 16]);
    assert_eq!(shape("sample m.safetensors --from samples.csv.gz --steps 2 -o again.npy"), [30, 16]);
    assert_eq!(shape("features m.safetensors again.npy -o features.out --output-format tsv"), [30, 6]);
    assert!(folder.read("features.out").starts_with(b"bernoulli_1\tbernoulli_2\t"));
    assert_eq!(shape("export m.safetensors -o filters.png"), [6, 16]);

    folder.json("export m.safetensors -o m.npz");
    folder.json("import m.npz -o back.safetensors --data bits.csv");
    assert_eq!(folder.json("eval back.safetensors bits.csv"), fit);
    let info = folder.json("info m.safetensors");
    assert_eq!((&info["experts"][0], &info["parameters"]), (&"bernoulli:6".into(), &118.into()));
}

#[test]
fn the_printed_options_repeat_the_run() {
    let folder = Folder::new();
    for given in [
        "--drop 3 --seed 5",
        "--method cd --steps 1..3 --no-centering --epochs 9",
        "--method exact --epochs 9 --l1 0.001",
    ] {
        let notes = String::from_utf8(folder.succeed(&format!("train bits.csv -o first {given}")).stderr).unwrap();
        let options = notes.lines().find_map(|line| line.strip_prefix("options: ")).unwrap();
        assert!(folder.succeed(&format!("train bits.csv -o second --quiet {options}")).stderr.is_empty());
        assert!(folder.read("first") == folder.read("second"), "{options}");
    }
}

#[test]
fn a_file_is_split_trained_scored_and_filled() {
    let folder = Folder::new();
    let parts = folder.json("split bits.csv --test 0.25 --by last -o parts");
    assert_eq!((&parts["train_rows"], &parts["test_rows"]), (&300.into(), &100.into()));
    assert!([folder.read("parts/train.csv"), folder.read("parts/test.csv")].concat() == folder.read("bits.csv"));
    folder.succeed("train parts/train.csv -o m --experts bernoulli:4 --epochs 300");

    let fit = folder.json("eval m parts/test.csv");
    assert_eq!(folder.json("score m parts/test.csv -o scores.csv")["log_z"], fit["log_z"]);
    let scores = String::from_utf8(folder.read("scores.csv")).unwrap();
    let mean = scores.lines().skip(1).map(|score| score.parse::<f64>().unwrap()).sum::<f64>() / 100.0;
    assert!((mean - fit["log_likelihood"].as_f64().unwrap()).abs() < 1e-9);

    folder.write("gappy.csv", "1,0,1,0,1,0,1,0,1,0,1,0,?,NA,,0\n");
    let piped =
        folder.command("fill m - -o -").stdin(fs::File::open(folder.0.path().join("gappy.csv")).unwrap()).output();
    assert_eq!(piped.unwrap().stdout, b"1,0,1,0,1,0,1,0,1,0,1,0,1,0,1,0\n");
    assert_eq!(folder.json("sample m --given gappy.csv -n 7 -o drawn.parquet")["rows"], 7);
}

#[cfg(target_os = "linux")]
#[test]
fn a_large_sparse_matrix_with_an_empty_row_trains_without_a_dense_copy() {
    let folder = Folder::new();
    let entry = |index: usize| format!("{} {}\n", 2 + index % 99_999, 1 + index * 7 % 50_000);
    let entries: String = (0..1_000_000).map(entry).collect();
    folder.write("a.mtx", format!("%%MatrixMarket matrix coordinate pattern general\n100000 50000 1000000\n{entries}"));
    // Even as bits, a dense copy would take 625 MB.
    let output = folder.after("ulimit -v 600000", "train a.mtx -o m --experts bernoulli:4 --time-limit 2s --threads 1");
    assert!(output.status.success(), "{output:?}");
    assert_eq!(folder.json("info m")["summary"], "50000 binary");
}

#[test]
fn the_demos_of_real_valued_experts_show_what_they_claim() {
    let folder = Folder::new();
    let number = |value: &serde_json::Value| value.as_f64().unwrap();
    let products = &folder.json("demo mixture-vs-product")["products"];
    assert!((number(&products[0]["variance"]) / number(&products[2]["variance"]) - 16.0).abs() < 0.05);
    let grid = folder.json("demo grid");
    let [mixture, product] = [0, 1].map(|run| number(&grid["runs"][run]["log_likelihood"]));
    assert!(mixture < 3.0 && 3.8 < product && product < number(&grid["truth"]), "{grid}");
    assert!((10.0..36.0).contains(&number(&folder.json("demo edges")["experts_on"])));
    let runs = &folder.json("demo ica")["runs"];
    assert!([0, 1].iter().all(|&run| number(&runs[run]["amari_distance"]) < 0.02), "{runs}");
    for picture in ["mixture-vs-product.svg", "grid.svg", "ica.svg"] {
        assert!(folder.read(&format!("contradiv-demo/{picture}")).starts_with(b"<svg"));
    }
}

#[test]
fn the_demos_of_discrete_experts_show_what_they_claim() {
    let folder = Folder::new();
    let number = |value: &serde_json::Value| value.as_f64().unwrap();
    let [samplers, text, boosting, classes, synthesis] =
        ["samplers", "text", "boosting", "classes", "synthesis"].map(|name| folder.json(&format!("demo {name}")));
    assert!((0..4).all(|way| number(&samplers["total_variations"][way]) < 0.04), "{samplers}");
    assert!(number(&samplers["hidden_correlation"]) > 0.2, "{samplers}");
    assert!(number(&text["product_bits"]) < number(&text["single_bits"]), "{text}");
    assert!(number(&boosting["boosted"]) > number(&boosting["independent"]) + 3.0, "{boosting}");
    assert!(number(&classes["error_rate"]) < 0.1, "{classes}");
    assert!(number(&synthesis["restored"]) > number(&synthesis["restored_by_usual_value"]) + 0.03, "{synthesis}");

    folder.write("labels.csv", "digit\n3\n");
    folder.write("blank.csv", ["0"; 64].join(","));
    let predicted = folder.json("predict contradiv-demo/classes.safetensors blank.csv --labels labels.csv -o out.csv");
    assert_eq!(predicted["labelled_rows"], 1);
    assert!(folder.read("out.csv").starts_with(b"predicted,probability_0,"));
}

#[test]
fn the_bias_demo_shows_cd_falling_short_of_tempering_and_the_exact_gradient() {
    let runs = &Folder::new().json("demo bias")["runs"];
    let [cd, tempered, exact] = [0, 4, 6].map(|run| runs[run]["last"].as_f64().unwrap());
    assert!(cd < runs[0]["best"].as_f64().unwrap() && cd < tempered.min(exact) - 0.3, "{runs}");
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_and_options() {
    let folder = Folder::new();
    folder.write("script", folder.succeed("completions bash").stdout);
    let ask = "source ./script; COMP_WORDS=(contradiv train --exp); COMP_CWORD=2; _contradiv contradiv --exp train; echo ${COMPREPLY[@]}";
    let output = Command::new("bash").args(["-c", ask]).current_dir(&folder.0).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--experts\n");
}
