//! Property tests: whatever is written is read back, and nothing panics.

use std::collections::BTreeSet;
use std::io::Write;

use clap::ValueEnum;
use passive_program::Graph;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::args::Ids;
use super::{Format, ReadArgs, graph};
use crate::{LabelledGraph, write};

fn graphs() -> impl Strategy<Value = Graph> {
    let edges = prop::collection::vec((0..25_u32, 0..25_u32), 0..60);
    (4..30_usize, edges).prop_map(|(nodes, mut edges)| {
        edges.push((0, 1));
        Graph::from_edges(nodes, &edges)
    })
}

/// The graph with its nodes counted from 1, and the format's usual file name.
fn written(graph: &Graph, format: Format) -> (String, &'static str) {
    let nodes = graph.node_count();
    let count = graph.edge_count();
    let edges = |prefix: &str| -> String {
        graph.edges().map(|(a, b)| format!("{prefix}{} {}\n", a + 1, b + 1)).collect()
    };
    let rows = |head: fn(u32) -> String| -> String {
        let neighbours = |node| -> String {
            graph.neighbours(node).iter().map(|other| format!("{} ", other + 1)).collect()
        };
        graph.nodes().map(|node| format!("{}{}\n", head(node + 1), neighbours(node))).collect()
    };
    let each_node = |line: &str| -> String {
        graph.nodes().map(|node| line.replace('A', &(node + 1).to_string())).collect()
    };
    let each_edge = |line: &str| -> String {
        let fill = |(a, b): (u32, u32)| {
            line.replace('A', &(a + 1).to_string()).replace('B', &(b + 1).to_string())
        };
        graph.edges().map(fill).collect()
    };
    let xml = each_node("<node id='A'/>\n") + &each_edge("<edge source='A' target='B'/>\n");
    match format {
        Format::Edgelist => (format!("# Nodes: {nodes} Edges: {count}\n{}", edges("")), "g.edges"),
        Format::Adjlist => (rows(|node| format!("{node} ")), "g.adjlist"),
        Format::Dimacs => (format!("c x\np edge {nodes} {count}\n{}", edges("e ")), "g.col"),
        Format::Metis => (format!("{nodes} {count}\n{}", rows(|_| String::new())), "g.graph"),
        Format::Mtx => (format!("%%MatrixMarket\n{nodes} {nodes} {count}\n{}", edges("")), "g.mtx"),
        Format::Konect => {
            (format!("% sym unweighted\n% {count} {nodes} {nodes}\n{}", edges("")), "out.g")
        }
        Format::Sif => (each_node("A\n") + &each_edge("A pp B\n"), "g.sif"),
        Format::Lgl => (each_node("# A\n") + &each_edge("# A\nB\n"), "g.lgl"),
        Format::Pajek => (format!("*Vertices {nodes}\n*Edges\n{}", edges("")), "g.net"),
        Format::Graphml => (format!("<graphml><graph>\n{xml}</graph></graphml>\n"), "g.graphml"),
        Format::Gexf => (format!("<gexf><graph>\n{xml}</graph></gexf>\n"), "g.gexf"),
        Format::Gml => {
            let items = each_node("node [ id A ]\n") + &each_edge("edge [ source A target B ]\n");
            (format!("graph [\n{items}]\n"), "g.gml")
        }
        Format::Dot => {
            (format!("graph {{\n{}{}}}\n", each_node("A\n"), each_edge("A -- B\n")), "g.dot")
        }
        Format::Json => {
            let nodes: Vec<usize> = (1..=nodes).collect();
            let edges: Vec<[u32; 2]> = graph.edges().map(|(a, b)| [a + 1, b + 1]).collect();
            (format!("{{\"nodes\": {nodes:?},\n\"edges\": {edges:?}\n}}\n"), "g.json")
        }
        Format::Matrix => {
            let row = |a: u32| -> String {
                let cell = |b| if graph.neighbours(a).contains(&b) { ",1" } else { ",0" };
                format!("{}{}\n", a + 1, graph.nodes().map(cell).collect::<String>())
            };
            (each_node(",A") + "\n" + &graph.nodes().map(row).collect::<String>(), "g.csv")
        }
        Format::EdgeIndex => {
            // Self-loops name the isolated nodes.
            let row = |end| each_node("A ").repeat(2) + &each_edge(end);
            (format!("{}\n{}\n", row("A "), row("B ")), "g.txt")
        }
    }
}

fn saved(text: &str, line_end: &str, encoding: u8, gzip: bool) -> Vec<u8> {
    let text = text.replace('\n', line_end);
    let marked = format!("\u{feff}{text}");
    let bytes = match encoding {
        0 => text.into_bytes(),
        1 => marked.into_bytes(),
        2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    };
    if !gzip {
        return bytes;
    }
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&bytes).unwrap();
    encoder.finish().unwrap()
}

fn labels(loaded: &LabelledGraph) -> Vec<String> {
    loaded.graph.nodes().map(|node| loaded.graph.name(node).into_owned()).collect()
}

fn formats() -> impl Strategy<Value = Format> {
    select(Format::value_variants())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_format_reads_back_however_it_is_saved(
        original in graphs(),
        format in formats(),
        line_end in select(&["\n", "\r\n", "\r", "\r\r\n"]),
        encoding in 0..4_u8,
        gzip: bool,
    ) {
        let (text, name) = written(&original, format);
        let bytes = saved(&text, line_end, encoding, gzip);
        let loaded = graph(&bytes[..], name, &ReadArgs::default()).unwrap();
        let numbers: Vec<String> = original.nodes().map(|node| (node + 1).to_string()).collect();
        prop_assert_eq!(labels(&loaded), numbers);
        prop_assert_eq!((loaded.format, loaded.graph.checksum()), (Some(format), original.checksum()));
    }

    #[test]
    fn content_alone_gives_the_right_graph_or_names_a_flag(original in graphs(), format in formats()) {
        let (text, _) = written(&original, format);
        match graph(text.as_bytes(), "", &ReadArgs::default()) {
            Ok(loaded) => prop_assert_eq!(loaded.graph.checksum(), original.checksum()),
            Err(problem) => prop_assert!(problem.message.contains("--"), "{problem:?}"),
        }
    }

    #[test]
    fn a_file_that_lost_its_last_line_is_refused(original in graphs(), format in formats()) {
        let has_no_end = [Format::Adjlist, Format::Sif, Format::Lgl, Format::Pajek].contains(&format);
        prop_assume!(!has_no_end);
        let (text, name) = written(&original, format);
        let cut = &text[..=text[..text.len() - 1].rfind('\n').unwrap()];
        prop_assert!(graph(cut.as_bytes(), name, &ReadArgs::default()).is_err());
    }

    #[test]
    fn names_written_as_csv_come_back(
        names in prop::collection::btree_set("[a-zé=\"][a-z0-9 ,;|#\"日]{0,6}[a-z]", 2..20),
        delimiter in select(b",;\t"),
    ) {
        let names: Vec<String> = names.into_iter().collect();
        let mut writer = csv::WriterBuilder::new();
        writer.delimiter(delimiter).quote_style(csv::QuoteStyle::Always);
        let mut writer = writer.from_writer(Vec::new());
        writer.write_record(["source", "target"]).unwrap();
        names.windows(2).for_each(|pair| writer.write_record(pair).unwrap());
        let loaded = graph(&writer.into_inner().unwrap()[..], "", &ReadArgs::default()).unwrap();
        prop_assert_eq!(loaded.graph.edge_count(), names.len() - 1);
        prop_assert_eq!(labels(&loaded), names);
    }

    #[test]
    fn what_vlab_writes_reads_back_whatever_the_names(
        names in prop::collection::btree_set("[aA07 ,;|#%/=+'\"({\\[<.é\u{a0}]{1,4}", 6),
        edges in prop::collection::vec((0..6_u32, 0..6_u32), 0..6),
        is_weighted: bool,
        as_sheet: bool,
    ) {
        let mut original = Graph::from_edges(6, &edges).with_names(&names);
        if is_weighted {
            original = original.with_weights(|a, b| f64::from(a + b) / 3.0);
        }
        let mut text = Vec::new();
        if as_sheet {
            write::sheet(&mut text, &original).unwrap();
        } else {
            write::graph(&mut text, write::Target::Edgelist, &original, &Default::default()).unwrap();
        }
        let mut args = ReadArgs::default();
        args.reads_weights = true;
        let read = graph(&text[..], "", &args).unwrap();
        let by_name = |graph: &Graph| -> BTreeSet<_> {
            let ends = |a, b| BTreeSet::from([a, b].map(|node| graph.name(node).into_owned()));
            graph.edges().map(|(a, b)| (ends(a, b), graph.weight(a, b).to_bits())).collect()
        };
        prop_assert_eq!(by_name(&read.graph), by_name(&original));
        prop_assert_eq!(BTreeSet::from_iter(labels(&read)), names);
    }

    #[test]
    fn integer_ids_of_any_size_are_numbered_in_ascending_order(
        ids in prop::collection::vec((any::<i128>(), 0..128_u32), 2..30),
    ) {
        let ids: Vec<i128> = ids.into_iter().map(|(id, shift)| id >> shift).collect();
        let rows: String = ids.windows(2).map(|pair| format!("{},{}\n", pair[0], pair[1])).collect();
        let loaded = graph(format!("from,to\n{rows}").as_bytes(), "", &ReadArgs::default()).unwrap();
        let ascending: Vec<String> = BTreeSet::from_iter(ids).iter().map(i128::to_string).collect();
        prop_assert_eq!(labels(&loaded), ascending);
    }

    #[test]
    fn damage_never_panics(
        original in graphs(),
        format in formats(),
        read_as in prop::option::of(formats()),
        edits in prop::collection::vec((any::<usize>(), select(b"019 ,;\t\n\r\"#%({[]<:e+.-\xff\xc3")), 1..12),
    ) {
        let mut bytes = written(&original, format).0.into_bytes();
        let length = bytes.len();
        edits.into_iter().for_each(|(place, byte)| bytes[place % length.min(60)] = byte);
        let mut args = ReadArgs::default();
        args.format = read_as;
        if let Ok(loaded) = graph(&bytes[..], "", &args) {
            prop_assert_eq!(BTreeSet::from_iter(labels(&loaded)).len(), loaded.graph.node_count());
        }
    }

    #[test]
    fn any_text_gives_a_graph_or_an_error(text in "[ab12é ,;\t\n\"#()\\[\\]:'{}.+e\u{a0}]{0,40}", as_text: bool) {
        let mut args = ReadArgs::default();
        args.ids = as_text.then_some(Ids::Text);
        if let Ok(loaded) = graph(text.as_bytes(), "", &args) {
            prop_assert!(labels(&loaded).iter().all(|label| !label.is_empty()));
        }
    }
}

#[test]
fn a_program_that_reads_weights_gets_the_files_or_a_refusal() {
    let read = |text: &str, flag: Option<&str>| {
        let mut args = ReadArgs::default();
        args.reads_weights = true;
        args.weights = flag.map(|flag| flag.parse().unwrap());
        graph(text.as_bytes(), "", &args).map(|loaded| loaded.graph)
    };
    let graphml = |name: &str| {
        format!(
            "<graphml><key id='k' for='edge' attr.name='{name}' attr.type='long'/><graph>\
             <edge source='1' target='2'><data key='k'>7</data></edge></graph></graphml>"
        )
    };
    let forms = |name: &str| {
        [
            format!("source,target,{name}\n1,2,7\n"),
            format!("{name},source,target\n7,1,2\n"),
            format!("1 2 {{'{name}': 7}}\n"),
            format!("graph {{ 1 -- 2 [{name}=7] }}"),
            format!("graph [ edge [ source 1 target 2 {name} 7 ] ]"),
            format!(r#"{{"links": [{{"from": 1, "to": 2, "{name}": 7}}]}}"#),
            graphml(name),
        ]
    };
    let own = [
        "1 2 7\n2 3 7\n3 4 5\n4 5 9\n5 1 7\n",
        "p sp 2 1\na 1 2 7\n",
        "*Vertices 2\n*Edges\n1 2 7\n",
    ];
    for text in forms("weight").into_iter().chain(own.map(String::from)) {
        assert_eq!(read(&text, None).unwrap().weight(0, 1), 7.0, "{text}");
        assert!(!read(&text, Some("none")).unwrap().is_weighted(), "{text}");
    }
    for text in forms("km") {
        let message = read(&text, None).unwrap_err().message;
        let advised = message.split("as in --weights ").nth(1).unwrap().split(',').next();
        assert_eq!(read(&text, advised).unwrap().weight(0, 1), 7.0, "{text}");
    }
    for text in ["1 2 0.5\n2 3\n", "from,to,weight\n1,2,3\n2,1,4\n", "p min 2 1\na 1 2 0 4 7\n"] {
        assert!(read(text, None).unwrap_err().message.contains("--weights none"), "{text}");
    }
    for text in [",source,target,kind\n0,1,2,road\n", r#"[{"from": 1, "to": 2, "id": 5}]"#] {
        assert!(!read(text, None).unwrap().is_weighted(), "{text}");
    }
}

#[test]
fn ids_keep_their_spelling_and_text_keeps_its_order() {
    let read = |text: &[u8]| labels(&graph(text, "", &ReadArgs::default()).unwrap());
    assert_eq!(read(b"10 007\n007 9\n"), ["007", "9", "10"]);
    assert_eq!(read(b"5 2\n2 b\nb a\na 5\n"), ["5", "2", "b", "a"]);
    assert_eq!(read(b"1e+05 2\n100000 3.000e+00\n"), ["2", "3", "100000"]);
    assert_eq!(read(b"% bip unweighted\n% 1 1 2\n1 1\n"), ["L1", "R1", "R2"]);
}

#[test]
fn a_long_run_of_numbers_may_turn_into_text() {
    let names: Vec<String> = (0..3000)
        .map(|n| if n < 1000 { (5000 - n).to_string() } else { format!("node-no-{n}{}", n % 20) })
        .collect();
    let rows: String = names.windows(2).map(|pair| format!("{} {}\n", pair[0], pair[1])).collect();
    let path: Vec<(u32, u32)> = (1..3000).map(|node| (node - 1, node)).collect();
    for name in ["g.edges", "g.adjlist"] {
        let loaded = graph(rows.repeat(2).as_bytes(), name, &ReadArgs::default()).unwrap();
        assert_eq!(labels(&loaded), names);
        assert_eq!(
            (loaded.graph, loaded.duplicates),
            (Graph::from_edges(3000, &path).with_names(&names), 2999)
        );
    }
}

#[test]
fn a_line_end_may_straddle_two_blocks() {
    for line_end in ["\r\n", "\r", "\r\r\n"] {
        for padding in (256 << 10) - 16..(256 << 10) + 2 {
            let text = format!("%{}\n3 1\n3\n\n1\n", "-".repeat(padding)).replace('\n', line_end);
            let loaded = graph(text.as_bytes(), "g.graph", &ReadArgs::default()).unwrap();
            assert_eq!(loaded.graph, Graph::from_edges(3, &[(0, 2)]).with_names(["1", "2", "3"]));
        }
    }
}
