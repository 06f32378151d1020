//! Files that must be read. Most hold a triangle with a tail: 4 nodes, 4 edges, degree at most 3.

use crate::{Folder, numbers};

fn assert_kite(content: &str, flags: &str) {
    let folder = Folder::with("g", content);
    let output = folder.run(&format!("stats g --json {flags}"));
    assert!(output.status.success() && output.stderr.is_empty(), "{content:?}: {output:?}");
    let stats = serde_json::from_slice(&output.stdout).unwrap();
    let found = numbers(&stats, ["nodes", "edges", "max_degree", "degeneracy"]);
    assert_eq!(found, [4, 4, 3, 2], "{content:?}");
}

/// The kite, with `A` and `B` in `row` standing for each edge's ends and `N` for its number.
fn rows(row: &str, names: [&str; 4]) -> String {
    let edges = [(0, 1), (1, 2), (2, 0), (2, 3)].into_iter().enumerate();
    let cell = |c: char, number: usize, (a, b): (usize, usize)| match c {
        'A' => names[a].to_owned(),
        'B' => names[b].to_owned(),
        'N' => (number + 1).to_string(),
        _ => c.to_string(),
    };
    edges.flat_map(|(number, edge)| row.chars().map(move |c| cell(c, number, edge))).collect()
}

const NUMBERS: [&str; 4] = ["11", "12", "30", "4000"];
const WORDS: [&str; 4] = ["ann", "bo", "=1+1", "dé"];

#[test]
fn edge_lists_in_many_layouts() {
    let layouts = [
        ("", "A B\n"),
        ("", "  A   B  \r\n\r\n"),
        ("", "A\tB\t0.5\n"),
        ("", "A,B\n"),
        ("", "A , B\n"),
        ("", "A|B\n"),
        ("", "A;B;0,5\n"),
        ("", "A B 0,5\n"),
        ("", "A B # note\n"),
        ("", "A,B # note\n"),
        ("", "A\tB\tsome words\n"),
        ("", "A B {'weight': 2, 'kind': 'x'}\n"),
        ("", "\"A\",\"B\"\n"),
        ("", ",A,,B,\n,,,,\n"),
        ("# one\n% two\n// three\n", "A B\n"),
        ("\u{feff}Source,Target\n", "A,B\n"),
        ("sep=;\nfrom;to\n", "A;B\n"),
        ("Our network,,\nMeasured in May, by hand\n,,\nwho,whom,weight\n", "A,B,3\n"),
        ("A list of our links\nFromNodeId ToNodeId\n", "A B\n"),
        ("user1,user2\n", "A,B\n"),
        (",source,target\n", "N,A,B\n"),
        ("#,source,target\n", "N,A,B\n"),
        ("\"from\" \"to\"\n", "\"N\" \"A\" \"B\"\n"),
        ("weight,note,target,source\n", "2,\"two\nlines\",A,B\n"),
        ("", "src,dst\nA,B\n"),
        ("t,i,j\n", "N0,A,B\n"),
        ("# t i j\n", "N0 A B\n"),
        (",0,1\n", "N,A,B\n"),
        ("Unnamed: 0,0,1\n", "N,A,B\n"),
        (",Unnamed: 0,who,whom,km\n", "N,N,A,B,2.5\n"),
        ("   who  whom  km\n", "N  A  B  2.5\n"),
        ("     0  1\n", "N  A  B\n"),
        ("", "(A, B)\n"),
        ("# pairs\r", "(A; B)\r"),
        ("", "['A', 'B'],\n"),
        ("", "('A', 'B', {'weight': 1, 'kind': 'x'})\n"),
        ("", "\"A\", \"B\"\n"),
    ];
    for (head, row) in layouts {
        for names in [NUMBERS, WORDS] {
            assert_kite(&format!("{head}{}", rows(row, names)), "");
        }
    }
    assert_kite(&rows("A,B\n", ["New York", "\"Paris, TX\"", "Flat # 5", "O\"Hare"]), "");
    assert_kite(&rows("A B {}\n", ["(0, 0)", "(0, 1)", "(1, 0)", "(1, 1)"]), "");
    assert_kite(&format!("Roads\nu v\n{}", rows("A B\n", NUMBERS)), "");
    assert_kite(&rows("A,B\n", ["(0, 0)", "(0, 1)", "(1, 0)", "(1, 1)"]), "");
    let tuples = ["\"(0, 0)\"", "\"(0, 1)\"", "\"(1, 0)\"", "\"(1, 1)\""];
    assert_kite(&format!(",0,1\n{}", rows("N,A,B\n", tuples)), "");
    assert_kite(&rows("(A, B)\n", ["(0, 0)", "(0, 1)", "(1, 0)", "(1, 1)"]), "");
    assert_kite(&format!("0,1\n{}", rows("A,B\n", WORDS)), "");
    assert_kite("1 2 5\n2 3 1\n3 1 2\n3 4 7\n", "");
    assert_kite("1\t2\n2 3\n3\t1\n3\t4", "");
    assert_kite("1 2\n2 3 0.5\n3 1\n3 4\n", "");
}

#[test]
fn other_formats_by_their_content() {
    for content in [
        "c kite\np edge 4 4\nn 1 7\ne 1 2\ne 2 3\ne 3 1\ne 3 4\n",
        "\"c a kite, small\",,,\np,edge,4,4\ne,1,2,\ne,2,3,\ne,3,1,\ne,3,4,\n",
        "p sp 4 4\na 1 2 9\na 2 3 9\na 3 1 9\na 3 4 9\n",
        "% kite\n4 4\n2 3\n1 3\n% hub\n1 2 4\n3\n\n",
        "4 4 011 2\n7 7 2 9 3 9\n7 7 1 9 3 9\n7 7 1 9 2 9 4 9\n7 7 3 9\n",
        "%%MatrixMarket matrix coordinate real general\n4 4 4\n1 2 .5\n2 3 1\n3 1 1\n3 4 -1\n",
        "% sym unweighted\n% 4 4 4\n1 2\n2 3\n3 1\n3 4\n",
        "c a b d\na b\nb\nd\n",
        "a: b c\nb: c\nc: d\n",
        "{0: [1, 2], 1: [2], 2: [3]}",
        "(0, 0) (0, 1) (1, 0) (1, 1)\n(0, 1) (1, 0)\n(1, 0)\n(1, 1)\n",
        "EdgeView([(0, 1), (1, 2), (2, 0), (2, 3)])",
        "[[0 1]\n [1 2]\n [2 0]\n [2 3]]\n",
        "tensor([[0, 0, 1, 1, 2, 2, 2, 3],\n        [1, 2, 0, 2, 0, 1, 3, 2]])\n",
        "0 1 1 0\n1 0 1 0\n1 1 0 1\n0 0 1 0\n",
        "0,1,2,3\n0,1,1,0\n1,0,1,0\n1,1,0,1\n0,0,1,0\n",
        "name;a;b;c;d\nb;2;;;\na;;;;\nc;0,5;1;;\nd;;;1;\n",
        "# a\nb\nc\n# b\nc\n# c\nd\n",
        "4 4\n1 2 1\n2 3 1\n3 1 -1\n3 4 1\n",
        "c PACE\np tw 4 4\n1 2\n2 3\n3 1\n3 4\n",
        "*Vertices 4\n1 \"a b\"\n*Arcs\n1 2\n*Edgeslist\n3 1 2 4\n",
        "Creator \"igraph\"\nVersion 1\ngraph\n[\nedge [ source 0 target 1 ] edge [ source 1 target 2 ]\n\
         edge [ source 2 target 0 ] edge [ source 2 target 3 graphics [ id 9 ] ]\n]\n",
        "/* igraph */\ngraph {\nnode [shape=box]; rankdir=LR\na -- b:port; c -- {a b; \"d\"} // tail\n}\n",
        r#"<graphml><graph><edge source="a" target="b"/><edge source="b" target="c"/>
           <edge source="c" target="a"/><edge source="c" target="d"/></graph></graphml>"#,
        r#"{"nodes": [{"name": "a"}, {"name": "b"}, {"name": "c"}, {"name": "d"}], "links": [
           {"source": 0, "target": 1}, {"source": 1, "target": 2}, {"source": 2, "target": 0},
           {"source": 2, "target": 3}]}"#,
    ] {
        assert_kite(content, "");
    }
}

#[test]
fn a_file_with_two_readings_names_the_flag_that_settles_it() {
    for (content, flags) in [
        (format!("person,friend\n{}", rows("A,B\n", WORDS)), "--header"),
        ("4 4\n1 2\n2 3\n3 1\n3 4\n".into(), "--header"),
        ("1 2 3\n2 3\n3 4\n".into(), "--format adjlist"),
        (format!("id,x,y\n{}", rows("N,A,B\n", NUMBERS)), "--columns 2,3"),
        (rows("N,A,B\n", WORDS), "--columns 2,3"),
        (rows("A -> B\n", NUMBERS), "--columns 1,3"),
        (rows("N,A,B\n", NUMBERS), "--columns 2,3"),
        (rows("2020-01-0N,A,B\n", NUMBERS), "--columns 2,3"),
        (rows("9N000 A B\n", NUMBERS), "--columns 2,3"),
        (format!("time,who,whom\n{}", rows("N0,A,B\n", WORDS)), "--columns 2,3"),
        (rows("A knows B\n", WORDS), "--columns 1,3"),
        (format!("0,1\n{}", rows("A,B\n", NUMBERS)), "--header"),
        (format!("4\n{}", rows("A B\n", NUMBERS)), "--header"),
        (rows("A B\n", ["0,0", "0,1", "1,0", "1,1"]), "--delimiter space"),
        (rows("A|B\n", ["Lee, Ann", "Kim, Bo", "Roy, Cy", "Fox, Di"]), "--delimiter pipe"),
        ("0 1 2 2\n1 2 0 3\n".into(), "--format edge-index"),
        (",0,1,2,3\nsource,5,6,7,7\ntarget,6,7,5,8\n".into(), "--format edge-index"),
        ("5 6 7 7 8\n6 7 5 8 7\n0.5 2 1 1.5 3\n".into(), "--format edge-index"),
        ("a pp b\nc pp a b d\n".into(), "--format sif"),
        ("# 0\n1 5\n2 5\n# 1\n2 7\n# 2\n3 1\n".into(), "--format lgl"),
        ("0 5 2 0\n0 0 3 0\n0 0 0 4\n0 0 0 0\n".into(), "--format matrix"),
        ("1 2\n2 3\n3 1\n3 x\n".into(), "--ids text"),
        ("1,2.0\n2,3.0\n3,1.0\n3,4.0\n".into(), "--ids number"),
    ] {
        Folder::with("g", &content).refuses("stats g", &[flags]);
        assert_kite(&content, flags);
    }
    let triangle = Folder::with("g", "3 3\n2 3\n1 3\n1 2\n");
    triangle.refuses("stats g", &["line 1", "--format metis", "--format edgelist"]);
    assert_eq!(triangle.json("stats g --format metis")["self_loops"], 0);
    assert_eq!(triangle.json("stats g --format edgelist --no-header")["self_loops"], 1);
    assert_kite(&format!("id,x,y\n{}", rows("N,A,B\n", WORDS)), "--columns x,Y");
    assert_kite(&rows("A B\n", ["a,1", "a,2", "a,3", "a,4"]), "--delimiter space");
}

#[test]
fn another_encoding_must_be_named() {
    let folder = Folder::with("g", b"Jos\xe9,Ann\nAnn,Jos\xe8\n");
    folder.refuses("stats g", &["line 1", "--encoding windows-1252"]);
    assert!(folder.text("stats g --encoding windows-1252").contains("\"José\" -- \"Ann\""));
}

#[test]
fn a_doubt_is_refused_with_the_flag_that_gives_each_reading() {
    for (content, readings) in [
        ("007 1\n7 1\n", &[("--ids number", 2), ("--ids text", 3)][..]),
        ("Ann,Bo\nBo,ann\n", &[("--ids text", 3)]),
        ("Jose\u{301},Bo\nBo,José\n", &[("--ids text", 3)]),
        ("0;1\n2;3\n3;4\n", &[("--header", 3), ("--no-header", 5)]),
        ("0,1,2\n2,3,7\n3,4,7\n4,2,7\n4,0,7\n", &[("--header", 4), ("--no-header", 5)]),
        ("a,b\n#rust,b\n", &[("--format edgelist", 2)]),
        ("ann\nbo cy\ncy di\n", &[("--format edgelist", 3), ("--format adjlist", 4)]),
        ("# Nodes: 5 Edges: 1\n10 20\n", &[("--ignore-counts", 2)]),
        ("p edge 3 1\ne 1 2\ne 2 3\n", &[("--ignore-counts", 3)]),
        ("1 2\n2 x\n2 3\n3 y\n3 1\n", &[("--ids text", 5)]),
    ] {
        let folder = Folder::with("g", content);
        for (flag, nodes) in readings {
            folder.refuses("stats g", &[flag]);
            assert_eq!(folder.json(&format!("stats g {flag}"))["nodes"], *nodes, "{content:?}");
        }
    }
}

#[test]
fn what_a_formats_convention_settles_is_read_in_silence() {
    for content in [
        "0 1\n1 2\n2 0\n2 3\n",
        "0\t1\n1\t2\n2\t0\n2\t3\n",
        "0,1\n1,2\n2,0\n2,3\n1,0\n",
        "a A\n#b c\nA b\nb a\nb B\n",
        "Our friends\na,b\nb,c\nc,a\nc,d\n",
    ] {
        assert_kite(content, "");
    }
    let gml = Folder::with("g", r#"graph [ node [ id 0 label "Z&uuml;rich & Z&#252;ri" ] ]"#);
    assert!(gml.text("convert g --to dot").contains("Zürich & Züri"));
}

#[test]
fn drops_are_counted_and_isolated_nodes_kept() {
    let folder = Folder::with("g", "p edge 5 4\ne 1 2\ne 2 1\ne 1 2\ne 3 3\n");
    let fields = ["nodes", "edges", "self_loops", "duplicates", "isolated_nodes", "components"];
    assert_eq!(numbers(&folder.json("stats - <g"), fields), [5, 1, 1, 2, 3, 4]);
    assert!(folder.text("stats g").contains("duplicates dropped  2"));
}
