//! Users' text stays text.

use serde_json::json;

use crate::{Lab, assert_has, files};

#[test]
fn the_names_of_a_graph_and_a_node_stay_text() {
    let lab = Lab::new();
    lab.write("<b>&.txt", "=1+1 <i>\n");
    // Both ends take the same colour at once, and the verdict names them.
    let run = lab.vlab("run --sim --graph <b>&.txt --program color-once --rtt 10ms --out runs/a");
    assert_eq!(run.status.code(), Some(4), "{run:?}");
    let report = lab.report();

    for name in files(&report) {
        let content = lab.file(name);
        if name.ends_with(".svg") {
            assert_has(&lab.texts(name).concat(), &["<b>&.txt"]);
        }
        let has_tag = content.contains("<b>") || content.contains("<i>");
        assert!(name.ends_with(".csv") || !has_tag, "{name}: {content}");
    }
    assert_has(&lab.file("index.html"), &["&lt;b&gt;&amp;.txt", "=1+1, &lt;i&gt;"]);
    assert_has(&lab.file("benefit.md"), &["&lt;b&gt;&amp;.txt"]);
    assert_has(&lab.file("benefit.tex"), &[r"\textless{}b\textgreater{}\&.txt"]);
    assert_has(&lab.file("benefit.csv"), &[",<b>&.txt\n"]);
}

#[test]
fn no_cell_is_a_formula_and_none_breaks_its_row() {
    let lab = Lab::new();
    let names = json!({"graph": "=1+1", "program": "@x", "warnings": ["-2+3|\n\u{1b}\\input{x}"]});
    lab.add("+folder", "seq", 1, 1.0, names);
    let report = lab.report();

    for name in files(&report) {
        let content = lab.file(name);
        assert!(!content.contains('\u{1b}'), "{name}");
        let starts_formula = |cell: &str| cell.starts_with(['=', '+', '-', '@']);
        let has_formula = content.split([',', '"', '\n']).any(starts_formula);
        assert!(!(name.ends_with(".csv") && has_formula), "{name}: {content}");
    }
    assert_has(&lab.file("benefit.csv"), &[",'=1+1\n"]);
    assert_has(&lab.file("warnings.md"), &["| -2+3\\| \u{fffd}\\\\input{x} |\n"]);
    assert_has(&lab.file("warnings.tex"), &[r"\textbackslash{}input\{x\}"]);
}

#[test]
fn latex_gets_a_name_in_latin_letters_and_the_other_files_keep_it() {
    let lab = Lab::new();
    lab.add("a", "seq", 1, 1.0, json!({"graph": "граф-δ-北京.txt"}));
    for name in files(&lab.report()) {
        let content = lab.file(name);
        if name.ends_with(".tex") {
            assert!(content.is_ascii() && content.contains("graf-d-BeiJing.txt"), "{content}");
        } else {
            assert_has(&content, &["граф-δ-北京.txt"]);
        }
    }
}
