//! Draws a workflow in Graphviz's DOT language.

use super::flatten::FlatNode;

pub fn draw(nodes: &[FlatNode]) -> String {
    let mut lines = vec!["digraph workflow {".to_owned(), "  node [shape=box, style=rounded];".to_owned()];
    for FlatNode { name, spec, .. } in nodes {
        let label = format!("{name}\n{} with {}", spec.kind, spec.deploy.strategy);
        lines.push(format!("  {} [label={}];", quoted(name), quoted(&label)));
    }
    for to in nodes {
        for input in &to.inputs {
            let from = &nodes[input.node];
            let ends = [
                ("taillabel", from.spec.out_ports, input.out_port),
                ("headlabel", to.spec.in_ports, input.in_port),
            ];
            let labels = ends.iter().filter(|(_, ports, _)| ports.len() > 1);
            let labels: String =
                labels.map(|(end, ports, port)| format!(" [{end}={}]", quoted(ports[*port]))).collect();
            lines.push(format!("  {} -> {}{labels};", quoted(&from.name), quoted(&to.name)));
        }
    }
    lines.join("\n") + "\n}\n"
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}
