//! Files that must be refused, with the cause and the place.

use crate::{Folder, gzip};

#[test]
fn bad_and_short_files() {
    for (name, content, line, cause) in [
        ("g.txt", "1 2\n\n3\n4 5\n", 3, "two nodes"),
        ("g.txt", "1 2\n1 3\n1 4 5 6\n", 3, "4 fields"),
        ("g.csv", "from,to\na,b\nParis, TX,b\nb,c\n", 3, "3 fields"),
        (
            "g.csv",
            "source,target,weight,isolated_node\n,,km,\na,b,2,\n",
            2,
            "an edge or a lone node",
        ),
        ("g.csv", "1,2,5\n2,,5\n3,4,5\n", 2, "two nodes"),
        ("g.csv", "a,b\nb,\"c\nc,d\n", 2, "never closed"),
        ("g.csv", "1,2\n#N/A,3\n", 2, "spreadsheet has lost"),
        ("g.csv", "1,2\n2,1.23457E+15\n", 2, "spreadsheet has rounded"),
        ("g.csv", "city,count\nRome,3\n", 1, "which two columns"),
        ("g.csv", "0,1,1\n1,0,0\n1,0,0\n", 1, "adjacency matrix"),
        ("g.txt", "a b\nb \x1b[1mc\n", 2, "control character"),
        ("g.txt", "1 2\n\0\n", 2, "zero byte"),
        ("g.txt", "# Nodes: 3 Edges: 2\n1 2\n", 2, "1 of the 2 edges"),
        ("g.txt", "digraph G {\na -> b\n", 3, "DOT"),
        ("g.txt", "graph { a }\ngraph { b }\n", 2, "second graph"),
        ("g.txt", "graph [\nnode [ id 1 ]\nedge [ source 1 target 2 ] ]", 3, "not among the nodes"),
        ("g.txt", "<graphml><graph>\n<node id='a'/>", 2, "ends inside"),
        ("g.txt", "{\"nodes\": [],\n\"edges\": [{\"source\": 1}]}", 2, "`target`"),
        ("g.txt", "*Vertices 2\n1 a\n", 2, "ends before"),
        ("g.txt", "[(0, 1),\n(1, 2),\n(2,)]", 3, "two nodes"),
        ("g.txt", "0 (1, 0.5) (2, 0.3)\n1 (2, 0.1)\n", 1, "list beside a plain name"),
        ("g.txt", "a b:2 c:1\nb c:4\nc\n", 1, "neighbour with a weight"),
        ("g.csv", "Unnamed: 0,u\n0,5\n1,7\n", 1, "which two columns"),
        ("g.txt", "array([[0, 0, ..., 8],\n[1, 2, ..., 9]], shape=(2, 5000))", 1, "\"...\""),
        ("g.txt", "0: [(1, 5), (2, 3)]\n1: [(2, 1)]\n", 1, "list beside a plain name"),
        ("g.txt", "   a  b\n0  1  2\n1  1  3\n..  ..  ..\n9  5  6\n", 4, "left out"),
        ("g.txt", "5 4\n1 2 1\n2 3 1\n3 4 -1\n", 4, "3 of the 4 edges"),
        ("g.txt", "5 4\n1 2 0.5\n2 3 1.5\n3 4 2.5\n", 4, "3 of the 4 edges"),
        ("g.txt", "New York Boston\nNew York Denver\nNew Haven Boston\n", 1, "double quotes"),
        (
            "g.csv",
            "source,target\nLee, Ann,Kim, Bo\nKim, Bo,Roy, Cy\nLee, Ann,Roy, Cy\n",
            1,
            "double quotes",
        ),
        ("g.col", "p edge 3 2\ne 1 2\n", 2, "1 of the 2 edges"),
        ("g.col", "p edge 3 1\ne 1 4\n", 2, "outside the range 1 to 3"),
        ("g.txt", "e 1 2\ne 2 3\n", 1, "p edge"),
        ("g.graph", "3 1\n2\n1\n", 3, "2 of the 3 nodes"),
        ("g.graph", "3 2\n2\n1\n\n", 4, "1 of the 2 edges"),
        ("g.graph", "3 2\n2 3\n1\n\n", 2, "node 3 does not list node 1"),
        ("g.graph", "2 1\n2\n1\n1\n", 4, "more nodes"),
        ("g.mtx", "3 3 1\n1 2\n2 3\n", 3, "more edges"),
        ("g.mtx", "3 4 1\n1 2\n", 1, "square"),
        ("g.mtx", "%%MatrixMarket matrix array real general\n1 1\n0\n", 1, "dense"),
        ("out.g", "% sym unweighted\n1 x\n", 2, "node number"),
    ] {
        Folder::with(name, content)
            .refuses(&format!("stats {name}"), &[&format!("{name}, line {line}:"), cause]);
    }
}

#[test]
fn headers_past_the_limits() {
    for (name, content) in [
        ("g.col", "p edge 4000000000 1\n"),
        ("g.col", "p edge 4 4000000000\n"),
        ("g.graph", "4000000000 1\n"),
        ("g.mtx", "4000000000 4000000000 1\n"),
        ("g.konect", "% 1 4000000000 4000000000\n"),
        ("g.txt", "# Nodes: 4000000000 Edges: 1\n"),
        ("g.net", "*Vertices 4000000000\n"),
    ] {
        Folder::with(name, content).refuses(&format!("stats {name}"), &["line 1", "limit of"]);
    }
}

#[test]
fn a_header_alone_cannot_claim_the_memory() {
    for content in [
        "p edge 50000000 1\ne 1 2\n",
        "%%MatrixMarket\n50000000 50000000 1\n1 2\n",
        "# Nodes: 50000000 Edges: 1\n1 2\n",
        "% bip unweighted\n% 1 25000000 25000000\n1 2\n",
        "*Vertices 50000000\n*Edges\n1 2\n",
    ] {
        Folder::with("g", content).refuses("stats g", &["nodes that only a header names"]);
    }
}

#[test]
fn nesting_is_limited() {
    for (start, opener, closer) in [
        ("<graphml>", "<a>", "</a>"),
        ("graph [", "a [", "]"),
        ("graph {", "{", "}"),
        ("{\"edges\":", "[", "]"),
        ("", "[", "]"),
    ] {
        let content = format!("{start}{}{}", opener.repeat(20_000), closer.repeat(20_000));
        Folder::with("g", content).refuses("stats g", &["limit of 100 levels"]);
    }
}

#[test]
fn xml_entities_reach_no_file() {
    let folder = Folder::with("name", "secret");
    let doctype = r#"<!DOCTYPE graphml [<!ENTITY outer SYSTEM "name">]>"#;
    for node in
        [r#"<node id="&outer;"/>"#, r#"<node id="1"><data key="name">&outer;</data></node>"#]
    {
        folder.write("g", format!("{doctype}<graphml><graph>{node}</graph></graphml>"));
        folder.refuses("stats g", &["entity", "outer"]);
    }
}

#[test]
fn text_past_the_limits() {
    let long_name = format!("a b\nb {}\n", "x".repeat(1025));
    Folder::with("g", long_name).refuses("stats g", &["line 2", "limit of 1024 bytes"]);
    Folder::with("g", "7".repeat(33 << 20)).refuses("stats g", &["line 1", "limit of 32 MiB"]);
    let megabyte = gzip(format!("c{}\n", "-".repeat(1 << 20)).as_bytes());
    Folder::with("g.col", megabyte.repeat(70)).refuses("stats g.col", &["limit of 100 times"]);
}

#[test]
fn files_that_hold_no_graph() {
    let packed = gzip(b"1 2\n2 3\n");
    Folder::with("g", &packed[..packed.len() - 4]).refuses("stats g", &["gzip", "cut short"]);
    Folder::with("g", b"PK\x03\x04").refuses("stats g", &["save the sheet as CSV"]);
    Folder::with("g", "source,target\n").refuses("stats g", &["empty"]);
    Folder::new().refuses("stats missing.txt", &["missing.txt", "cannot open"]);
    Folder::new().refuses("stats socail:10", &["social:N"]);
}
