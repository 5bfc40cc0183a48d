//! Reads a workflow's chains and, for a nested one, its name and ports.

use proc_macro2::{Delimiter, TokenTree};
use syn::parse::{Parse, ParseStream};
use syn::{
    AngleBracketedGenericArguments, Attribute, Error, Expr, Ident, Result, Token, braced, parenthesized,
    token,
};

use crate::header::{Field, Header};
use crate::ports::Ports;

syn::custom_keyword!(with);
syn::custom_keyword!(on);

pub struct Workflow {
    /// The name and the arguments of a nested workflow.
    pub nested: Option<(Header, Vec<Field>)>,
    pub ports: Ports,
    pub chains: Vec<Vec<Step>>,
}

pub enum Step {
    /// `operator(arguments, with: strategy, on: tag, as: name)`, which adds a node.
    Call(Box<Call>),
    /// A named node, or one of the workflow's own ports.
    Name(Ident),
    /// `node.port`.
    Port(Ident, Ident),
}

pub struct Call {
    pub operator: Ident,
    pub turbofish: Option<AngleBracketedGenericArguments>,
    pub arguments: Vec<Expr>,
    pub strategy: Option<Expr>,
    pub tag: Option<Expr>,
    pub name: Option<Ident>,
}

impl Step {
    /// The name that it starts with.
    pub fn ident(&self) -> &Ident {
        match self {
            Self::Call(call) => &call.operator,
            Self::Name(name) | Self::Port(name, _) => name,
        }
    }
}

impl Parse for Workflow {
    fn parse(input: ParseStream) -> Result<Self> {
        if !is_nested(input) {
            return body(None, input);
        }
        let nested = heading(input)?;
        let content;
        braced!(content in input);
        body(Some(nested), &content)
    }
}

/// `pub Name<..>(arguments) where ..`, before the braces of a nested workflow.
fn heading(input: ParseStream) -> Result<(Header, Vec<Field>)> {
    let (mut header, mut arguments): (Header, _) = (input.parse()?, Vec::new());
    if input.peek(token::Paren) {
        let content;
        parenthesized!(content in input);
        arguments.extend(content.parse_terminated(Field::parse, Token![,])?);
    }
    header.generics.where_clause = input.parse()?;
    Ok((header, arguments))
}

/// Whether the input ends in braces, which no chain does.
fn is_nested(input: ParseStream) -> bool {
    let last = input.cursor().token_stream().into_iter().last();
    matches!(last, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace)
}

fn body(nested: Option<(Header, Vec<Field>)>, input: ParseStream) -> Result<Workflow> {
    let mut workflow = Workflow { nested, ports: Ports::default(), chains: Vec::new() };
    while !input.is_empty() {
        if workflow.ports.parse_one(&input.call(Attribute::parse_outer)?, input)? {
            continue;
        }
        let mut chain = vec![input.parse()?];
        while input.parse::<Option<Token![~]>>()?.is_some() {
            input.parse::<Token![>]>()?;
            chain.push(input.parse()?);
        }
        if !input.is_empty() {
            input.parse::<Token![;]>().map_err(|error| Error::new(error.span(), "expected `~>` or `;`"))?;
        }
        workflow.chains.push(chain);
    }
    Ok(workflow)
}

impl Parse for Step {
    fn parse(input: ParseStream) -> Result<Self> {
        let name = match input.parse::<Option<Token![_]>>()? {
            Some(underscore) => underscore.into(),
            None => input
                .parse()
                .map_err(|error| Error::new(error.span(), "expected an operator or a node's name"))?,
        };
        if input.parse::<Option<Token![.]>>()?.is_some() {
            return Ok(Self::Port(name, input.parse()?));
        }
        let turbofish =
            input.peek(Token![::]).then(|| AngleBracketedGenericArguments::parse_turbofish(input));
        let turbofish = turbofish.transpose()?;
        if turbofish.is_none() && !input.peek(token::Paren) {
            return Ok(Self::Name(name));
        }
        let mut call =
            Call { operator: name, turbofish, arguments: Vec::new(), strategy: None, tag: None, name: None };
        let content;
        parenthesized!(content in input);
        while !content.is_empty() {
            call.parse_argument(&content)?;
            if !content.is_empty() {
                content.parse::<Token![,]>()?;
            }
        }
        Ok(Self::Call(Box::new(call)))
    }
}

impl Call {
    fn parse_argument(&mut self, input: ParseStream) -> Result<()> {
        let span = input.span();
        let repeated = if input.parse::<Option<Token![as]>>()?.is_some() {
            input.parse::<Token![:]>()?;
            self.name.replace(input.parse()?).is_some()
        } else if (input.peek(with) || input.peek(on)) && input.peek2(Token![:]) && !input.peek2(Token![::]) {
            let option = if input.parse::<Ident>()? == "with" { &mut self.strategy } else { &mut self.tag };
            input.parse::<Token![:]>()?;
            option.replace(input.parse()?).is_some()
        } else {
            self.arguments.push(input.parse()?);
            false
        };
        if repeated { Err(Error::new(span, "this option is given twice")) } else { Ok(()) }
    }
}
