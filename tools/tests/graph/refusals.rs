//! Files that must be refused, with the cause and the place.

use crate::{Folder, gzip};

#[test]
fn bad_and_short_files() {
    for (name, content, line, cause) in [
        ("g.txt", "1 2\n\n3\n4 5\n", 3, "two nodes"),
        ("g.txt", "1 2\n1 3\n1 4 5 6\n", 3, "4 fields"),
        ("g.csv", "from,to\na,b\nParis, TX,b\nb,c\n", 3, "3 fields"),
        ("g.csv", "1,2,5\n2,,5\n3,4,5\n", 2, "two nodes"),
        ("g.csv", "a,b\nb,\"c\nc,d\n", 2, "never closed"),
        ("g.csv", "1,2\n#N/A,3\n", 2, "spreadsheet has lost"),
        ("g.csv", "1,2\n2,1.23457E+15\n", 2, "spreadsheet has rounded"),
        ("g.csv", "city,count\nRome,3\n", 1, "which two columns"),
        ("g.csv", "0,1,1\n1,0,0\n1,0,0\n", 1, "adjacency matrix"),
        ("g.txt", "a b\nb \x1b[1mc\n", 2, "control character"),
        ("g.txt", "1 2\n\0\n", 2, "zero byte"),
        ("g.txt", "# Nodes: 3 Edges: 2\n1 2\n", 2, "1 of the 2 edges"),
        ("g.txt", "digraph G {\na -> b\n}\n", 1, "DOT"),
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
    ] {
        Folder::with(name, content).refuses(&format!("stats {name}"), &["line 1", "limit of"]);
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
