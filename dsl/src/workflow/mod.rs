//! `workflow!`.

mod expand;
mod parse;
mod validate;

use proc_macro2::TokenStream;

pub fn compile(input: TokenStream) -> syn::Result<TokenStream> {
    let workflow = syn::parse2(input)?;
    validate::validate(&workflow)?;
    Ok(expand::expand(&workflow))
}
