//! Checks that each name in a workflow is declared once, and used where it can be.

use syn::{Error, Ident, Result};

use super::parse::{Step, Workflow};
use crate::header::Field;
use crate::listed;

pub fn validate(Workflow { nested, ports, chains }: &Workflow) -> Result<()> {
    ports.validate()?;
    if let Some(port) = ports.inputs.iter().chain(&ports.outputs).next().filter(|_| nested.is_none()) {
        let why = "only a nested workflow has ports: write `workflow! { Name { in ..; out ..; chains } }`";
        return Err(Error::new(port.name.span(), why));
    }
    let among = |ports: &[Field], name: &Ident| ports.iter().any(|port| port.name == *name);
    let mut nodes = Vec::new();
    for chain in chains {
        for (place, step) in chain.iter().enumerate() {
            let (name, refuse) = (step.ident(), |at: &Ident, why: String| Err(Error::new(at.span(), why)));
            let (is_in, is_out) = (among(&ports.inputs, name), among(&ports.outputs, name));
            match step {
                Step::Call(call) => match &call.name {
                    Some(name)
                        if nodes.contains(&name)
                            || among(&ports.inputs, name)
                            || among(&ports.outputs, name) =>
                    {
                        return refuse(name, format!("the name `{name}` is already taken"));
                    }
                    name => nodes.extend(name),
                },
                _ if chain.len() == 1 => return refuse(name, format!("expected `~>` after `{name}`")),
                _ if nodes.contains(&name) => {}
                Step::Name(_) if is_in && place == 0 || is_out && place + 1 == chain.len() => {}
                Step::Name(_) if is_in => {
                    return refuse(name, format!("in port `{name}` can only start a chain"));
                }
                Step::Name(_) if is_out => {
                    return refuse(name, format!("out port `{name}` can only end a chain"));
                }
                _ => {
                    let known = listed(&nodes);
                    return refuse(
                        name,
                        format!("no node before this is named `{name}` with `as:`; named are {known}"),
                    );
                }
            }
        }
    }
    Ok(())
}
