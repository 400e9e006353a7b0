//! Holds the sources to the structure that `docs/architecture.md` describes.

mod rules;
mod sources;

use std::path::Path;

use self::{
    rules::{Order, circles, flags_in_strings, imports_against, methods_away_from_their_type},
    sources::Sources,
};

/// A file may import from its own line and from those above it. It belongs to the longest name that its path starts with.
const ORDER: Order = &[
    &["support"],
    &["data/mod", "data/table"],
    &["data/layout"],
    &["data/schema"],
    &["data/dataset"],
    &["data/ingest"],
    &["model/field"],
    &["model/expert"],
    &["model/families"],
    &["model/product"],
    &["model"],
    &["engine/mod", "engine/sampler"],
    &["engine/exact"],
    &["engine/backend"],
    &["engine/context", "engine/observer"],
    &["engine/plan"],
    &["engine/inference"],
    &["task"],
    &["io"],
    &["expert", "internal", "lib"],
];

fn sources_of(name: &str) -> Sources {
    Sources::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src"))
}

#[track_caller]
fn assert_none(faults: Vec<String>) {
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn folders_import_only_from_those_before_them() {
    assert_none(imports_against(ORDER, &sources_of("contradiv")));
}

#[test]
fn the_library_has_no_circle_of_imports() {
    assert_none(circles(&sources_of("contradiv")));
}

#[test]
fn the_python_module_has_no_circle_of_imports() {
    assert_none(circles(&sources_of("contradiv-py")));
}

#[test]
fn methods_lie_with_their_type() {
    assert_none(methods_away_from_their_type(&sources_of("contradiv")));
}

#[test]
fn the_library_names_options_as_data() {
    assert_none(flags_in_strings("support/flags", &sources_of("contradiv")));
}

/// The checks above, on sources that are made to break them.
mod made_up {
    use super::*;

    /// The faults in a crate whose early file `low/a.rs` has this text.
    fn faults_of_order(text: &str) -> Vec<String> {
        let files = [("lib", ""), ("low/mod", ""), ("low/a", text), ("high/mod", ""), ("high/b", "use crate::low::a;")];
        imports_against(&[&["low"], &["high"], &["lib"]], &Sources::parse(files))
    }

    #[test]
    fn an_import_against_the_order_is_found_however_it_is_written() {
        for text in [
            "use crate::high::b::B;",
            "use crate::{low::{self}, high::b::{B as C}};",
            "pub use crate::high::b::*;",
            "use super::super::high::b;",
            "fn f() { use crate::high::b::B; }",
            "fn f() -> Vec<crate::high::b::B> {}",
            "fn f() { super::super::high::b::B::new(); }",
            "fn f() { println!(\"{}\", (crate::high::b::B)); }",
            "macro_rules! m { () => { $crate::high::b::B } }",
            "mod inner { use super::super::super::high::b::B; }",
            "#[cfg(not(test))] use crate::high::b::B;",
        ] {
            assert_eq!(faults_of_order(text), ["low/a imports high/b, which comes later"], "{text}");
        }
        assert_eq!(faults_of_order("use crate::B;"), ["low/a imports lib, which comes later"]);
    }

    #[test]
    fn tests_comments_strings_and_visibilities_are_no_imports() {
        for text in [
            "#[cfg(test)] mod tests { use crate::high::b::B; }",
            "#[cfg(all(test, unix))] use crate::high::b::B;",
            "struct A; impl A { #[cfg(test)] fn f(_: crate::high::b::B) {} }",
            "/// See [`crate::high::b::B`].\nconst A: &str = \"crate::high::b::B\";",
            "pub(crate) struct A(pub(in crate::high) u8);",
        ] {
            assert_none(faults_of_order(text));
        }
    }

    #[test]
    fn a_file_that_the_order_does_not_name_is_found_unless_it_is_a_test() {
        let files = [("lib", "#[cfg(test)] mod tests;"), ("tests/a", ""), ("lower", ""), ("new/mod", "")];
        assert_eq!(
            imports_against(&[&["low"], &["lib"]], &Sources::parse(files)),
            ["lower has no place in the order", "new/mod has no place in the order"]
        );
    }

    #[test]
    fn circles_are_found_through_other_files_and_through_a_parent() {
        let ring =
            |last| [("a", "use crate::b::B;"), ("b", "use crate::c::C;"), ("c", last), ("d", "use crate::a::A;")];
        assert_eq!(circles(&Sources::parse(ring("use crate::a::A;"))), ["these import each other: a, b, c"]);
        assert_none(circles(&Sources::parse(ring("use self::C::*;"))));

        let family = |parent| [("a/mod", parent), ("a/b", "use super::A;")];
        assert_eq!(
            circles(&Sources::parse(family("mod b; fn f() { b::g() }"))),
            ["these import each other: a/b, a/mod"]
        );
        assert_none(circles(&Sources::parse(family("mod b; fn f(b: u8) -> u8 { b }"))));

        let renamed = [("a", "use crate::b as c; fn f() { c::d::g() }"), ("b/mod", ""), ("b/d", "use crate::a::f;")];
        assert_eq!(circles(&Sources::parse(renamed)), ["these import each other: a, b/d"]);
    }

    #[test]
    fn a_flag_is_found_in_any_string_outside_tests_and_documentation() {
        let faults =
            |text| flags_in_strings("home", &Sources::parse([("home", r#"const A: &str = "--a";"#), ("b", text)]));
        for text in [
            r#"const A: &str = "lower --rate";"#,
            r#"fn f() { format!("(--{name})"); }"#,
            r#"fn f() { html! { p { (g("--l1")) } } }"#,
            r#"fn f() -> String { String::from("--") + name }"#,
        ] {
            assert_eq!(faults(text).len(), 1, "{text}");
        }
        for text in [
            "/// See --rate.\nconst A: &str = \"unbiased-cd -- or pcd\";",
            "options! {\n/// See --rate.\npub struct A {} }",
            r#"#[cfg(test)] mod tests { const A: &str = "--rate"; }"#,
        ] {
            assert_none(faults(text));
        }
    }

    #[test]
    fn methods_away_from_their_type_are_found_unless_they_are_the_public_ones_of_model() {
        let faults =
            |text| methods_away_from_their_type(&Sources::parse([("a", "struct A; struct Model;"), ("b", text)]));
        assert_eq!(
            faults("impl<T> crate::a::A<T> { pub fn f() {} }"),
            ["b has methods of A, which it does not define"]
        );
        for text in ["impl Model { pub fn f() {} fn g() {} }", "impl Model { pub(crate) fn f() {} }"] {
            assert_eq!(faults(text), ["b has methods of Model, which it does not define"]);
        }
        for text in [
            "impl Model { pub fn f() {} }",
            "impl Clone for A {}",
            "impl B {} enum B {}",
            "trait B {} impl dyn B + '_ {}",
            "options! { pub struct B {} and {} } impl B {}",
        ] {
            assert_none(faults(text));
        }
    }
}
