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
    ];
    for (head, row) in layouts {
        for names in [NUMBERS, WORDS] {
            assert_kite(&format!("{head}{}", rows(row, names)), "");
        }
    }
    assert_kite(&rows("A,B\n", ["New York", "\"Paris, TX\"", "Flat # 5", "O\"Hare"]), "");
    assert_kite(&rows("A B {}\n", ["(0, 0)", "(0, 1)", "(1, 0)", "(1, 1)"]), "");
    assert_kite(&format!("Roads\nu v\n{}", rows("A B\n", NUMBERS)), "");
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
fn doubts_are_warned_of() {
    for (content, words) in [
        ("007 1\n7 1\n", "--ids number"),
        ("Ann,Bo\nBo,ann\n", "look alike"),
        ("Jose\u{301},Bo\nBo,José\n", "look alike"),
        ("a,b\n#rust,b\n", "line 2 is skipped as a comment"),
        ("ann\nbo cy\ncy di\n", "line 1 is skipped as a title"),
        ("New York Boston\nNew York Denver\n", "\"Boston\" is ignored"),
        ("# Nodes: 5 Edges: 1\n10 20\n", "declares 5 nodes"),
        ("p edge 3 1\ne 1 2\ne 2 3\n", "declares 1 edges"),
    ] {
        let output = Folder::with("g", content).run("stats g");
        let warned = String::from_utf8_lossy(&output.stderr).contains(words);
        assert!(output.status.success() && warned, "{content:?}: {output:?}");
    }
}

#[test]
fn drops_are_counted_and_isolated_nodes_kept() {
    let folder = Folder::with("g", "p edge 5 4\ne 1 2\ne 2 1\ne 1 2\ne 3 3\n");
    let fields = ["nodes", "edges", "self_loops", "duplicates", "isolated_nodes", "components"];
    assert_eq!(numbers(&folder.json("stats - <g"), fields), [5, 1, 1, 2, 3, 4]);
    assert!(folder.text("stats g").contains("duplicates dropped  2"));
}
