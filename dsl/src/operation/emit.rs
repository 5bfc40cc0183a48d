//! Turns each marked `~>` and `~>>` into a call, now that syn has found its left side.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Error, Expr, Ident, Result, Stmt, Type};

use super::body::{Reach, variable};
use super::rewrite::{EMIT_EACH, EMIT_ONE, find_mark};
use crate::header::mentions;
use crate::hidden;
use crate::ports::Ports;

pub fn expand_arrows(ports: &Ports, block: &mut Block) -> Result<()> {
    let mut arrows = Arrows { ports, in_loop: false, result: Ok(()) };
    arrows.visit_block_mut(block);
    arrows.result?;
    match find_mark(block.to_token_stream()) {
        Some(span) => {
            Err(Error::new(span, "this arrow has no value to its left, or is inside another macro"))
        }
        None => Ok(()),
    }
}

/// `value ~> port`, or with `each`, `value ~>> port`.
pub fn emit(ports: &Ports, value: &Expr, port: &Ident, each: bool, in_loop: bool) -> Result<TokenStream> {
    if let Some(("whole_token", call)) = meta_form(value) {
        let [token] = Vec::from_iter(&call.args)[..] else { return Err(misplaced(value)) };
        let span = hidden(token.span());
        let ((_, outlet), emitter) = (outlet(ports, port, span)?, variable(Reach::Emit, span));
        return if each {
            Err(misplaced(value))
        } else {
            Ok(quote_spanned!(span=> { let token = #token; #emitter.emit_token(#outlet, token); }))
        };
    }
    let (value, time) = split_time(value)?;
    let (value, meta) = split_meta(value)?;
    let span = hidden(value.span());
    let ((ty, outlet), emitter) = (outlet(ports, port, span)?, variable(Reach::Emit, span));
    let (prepare, call) = match (meta, time) {
        (None, None) => (quote!(), quote_spanned!(span=> #emitter.emit(#outlet, value);)),
        (None, Some(time)) => (
            quote_spanned!(span=> let time = #time;),
            quote_spanned!(span=> #emitter.emit_at(#outlet, value, time);),
        ),
        (Some(meta), time) => {
            let time = time.map_or(quote!(None), |time| quote!(Some(#time)));
            (
                quote_spanned!(span=> let (meta, time) = (#meta, ::core::option::Option::#time);),
                quote_spanned!(span=> #emitter.emit_with(#outlet, value, &meta, time);),
            )
        }
    };
    let make_room = (each || in_loop).then(|| quote_spanned!(span=> #emitter.make_room();));
    Ok(if each {
        quote_spanned!(span=> {
            #prepare
            for value in ::core::iter::IntoIterator::into_iter(#value) {
                let value: #ty = value;
                #call #make_room
            }
        })
    } else {
        quote_spanned!(span=> { #prepare let value: #ty = #value; #call #make_room })
    })
}

/// A port's type, and the closure that picks its outlet.
fn outlet<'a>(ports: &'a Ports, port: &Ident, span: Span) -> Result<(&'a Type, TokenStream)> {
    let index = ports.output(port)?;
    let path = (0..index).map(|_| quote!(.1));
    Ok((&ports.outputs[index].ty, quote_spanned!(span=> |outlets| &mut outlets #(#path)* .0)))
}

/// `if test { variable ~> port }` with no branch, since a filter's test is hard to predict.
fn filter(ports: &Ports, expression: &Expr) -> Option<Expr> {
    let Expr::If(syn::ExprIf { cond: test, then_branch, else_branch: None, .. }) = expression else {
        return None;
    };
    let [Stmt::Expr(only, _)] = &then_branch.stmts[..] else { return None };
    let (value @ Expr::Path(_), (port, false)) = arrow(only)? else { return None };
    let span = hidden(value.span());
    let ((ty, outlet), emitter) = (outlet(ports, &port, span).ok()?, variable(Reach::Emit, span));
    // `if let` may bind the very variable.
    (!mentions(&test.to_token_stream(), &Ident::new("let", span))).then(|| {
        syn::parse_quote_spanned!(span=> {
            let wanted: bool = #test;
            let value: #ty = #value;
            #emitter.emit_if(wanted, #outlet, value);
        })
    })
}

/// Takes `at_time` off a value, and gives the time.
fn split_time(value: &Expr) -> Result<(&Expr, Option<&Expr>)> {
    let Some(("at_time", call)) = meta_form(value) else { return Ok((value, None)) };
    let [inner, time] = Vec::from_iter(&call.args)[..] else { return Err(misplaced(value)) };
    Ok((inner, Some(time)))
}

/// Takes `extend_meta` and `inherit_meta` off a value, and gives the metadata that they ask for.
fn split_meta(value: &Expr) -> Result<(&Expr, Option<TokenStream>)> {
    let Some((form, call)) = meta_form(value) else { return Ok((value, None)) };
    match (form, &Vec::from_iter(&call.args)[..]) {
        ("inherit_meta", [value, meta]) => {
            let library = crate::library(meta.span());
            Ok((value, Some(quote_spanned!(hidden(meta.span())=> #library::Meta::clone(&#meta)))))
        }
        ("extend_meta", [value, key, entry]) => {
            let (value, meta) = split_meta(value)?;
            let meta = meta.unwrap_or_else(|| variable(Reach::Meta, key.span()).into_token_stream());
            Ok((value, Some(quote!(#meta.with(#key, #entry)))))
        }
        _ => Err(misplaced(value)),
    }
}

fn meta_form(value: &Expr) -> Option<(&'static str, &syn::ExprCall)> {
    let Expr::Call(call) = value else { return None };
    let Expr::Path(function) = &*call.func else { return None };
    Some((
        ["extend_meta", "inherit_meta", "at_time", "whole_token"]
            .into_iter()
            .find(|form| function.path.is_ident(form))?,
        call,
    ))
}

fn misplaced(call: &Expr) -> Error {
    let form = match meta_form(call) {
        Some(("at_time", _)) => "`at_time(value, time) ~> port`, around any metadata",
        Some(("whole_token", _)) => "`whole_token(token) ~> port`",
        _ => "`extend_meta(value, \"key\", entry) ~> port` or `inherit_meta(value, meta) ~> port`",
    };
    Error::new_spanned(call, format!("write {form}"))
}

struct Arrows<'a> {
    ports: &'a Ports,
    /// Whether the expression that is being visited may run more than once.
    in_loop: bool,
    result: Result<()>,
}

/// The port of a mark, and whether it is `~>>`.
fn mark(expression: &Expr) -> Option<(Ident, bool)> {
    let Expr::Macro(syn::ExprMacro { mac, .. }) = expression else { return None };
    let each = mac.path.is_ident(EMIT_EACH);
    let port = Ident::parse_any.parse2(mac.tokens.clone()).ok()?;
    (each || mac.path.is_ident(EMIT_ONE)).then_some((port, each))
}

/// After `1..` or a block, `|| MARK` reads as a closure.
fn mark_as_closure(expression: &Expr) -> Option<(Ident, bool)> {
    let Expr::Closure(closure) = expression else { return None };
    mark(&closure.body)
}

/// The left side and the mark of an arrow, which binds even more loosely than a range.
fn arrow(expression: &Expr) -> Option<(Expr, (Ident, bool))> {
    match expression {
        Expr::Binary(or) if matches!(or.op, BinOp::Or(_)) => {
            mark(&or.right).map(|mark| ((*or.left).clone(), mark))
        }
        Expr::Range(range) => {
            let end = range.end.as_deref()?;
            let (end, mark) = match mark_as_closure(end) {
                Some(mark) => (None, mark),
                None => arrow(end).map(|(end, mark)| (Some(Box::new(end)), mark))?,
            };
            Some((Expr::Range(syn::ExprRange { end, ..range.clone() }), mark))
        }
        _ => None,
    }
}

impl Arrows<'_> {
    fn expand(&mut self, value: &Expr, (port, each): (Ident, bool)) -> Expr {
        emit(self.ports, value, &port, each, self.in_loop).and_then(syn::parse2).unwrap_or_else(|error| {
            self.result = self.result.clone().and(Err(error));
            Expr::Verbatim(quote!(()))
        })
    }
}

impl VisitMut for Arrows<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if let Some((value, mark)) = arrow(expression) {
            *expression = self.expand(&value, mark);
        } else if let Some(branchless) = filter(self.ports, expression).filter(|_| !self.in_loop) {
            *expression = branchless;
        } else if meta_form(expression).is_some() {
            self.result = self.result.clone().and(Err(misplaced(expression)));
        }
        let outer = self.in_loop;
        self.in_loop |=
            matches!(expression, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) | Expr::Closure(_));
        visit_mut::visit_expr_mut(self, expression);
        self.in_loop = outer;
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        // Rust ends a statement after `if .. { a } else { b }`, so its arrow comes as the next one.
        for mut statement in std::mem::take(&mut block.stmts) {
            if let Stmt::Expr(expression, _) = &mut statement
                && let Some(mark) = mark_as_closure(expression)
                && let Some(Stmt::Expr(value, _)) =
                    block.stmts.pop_if(|last| matches!(last, Stmt::Expr(_, None)))
            {
                *expression = self.expand(&value, mark);
            }
            block.stmts.push(statement);
        }
        visit_mut::visit_block_mut(self, block);
    }
}
