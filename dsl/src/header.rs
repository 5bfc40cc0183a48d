//! What operations and nested workflows have in common: a name, generics, and a constructor.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{
    Attribute, GenericParam, Generics, Ident, Result, Token, Type, Visibility, WherePredicate, parse_quote,
};

pub struct Header {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub generics: Generics,
}

/// `name: Type`, as a field or an argument.
#[derive(Clone)]
pub struct Field {
    pub attributes: Vec<Attribute>,
    pub name: Ident,
    pub ty: Type,
}

impl Parse for Header {
    fn parse(input: ParseStream) -> Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let (name, mut generics): (_, Generics) = (input.parse()?, input.parse()?);
        if let Some(lifetime) = generics.lifetimes().next() {
            return Err(syn::Error::new_spanned(
                lifetime,
                "a node runs on other threads, so it cannot borrow",
            ));
        }
        generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!('static)));
        Ok(Self { attributes, visibility, name, generics })
    }
}

impl Parse for Field {
    fn parse(input: ParseStream) -> Result<Self> {
        // The fields of generated structs are all public.
        let (attributes, _, name) =
            (input.call(Attribute::parse_outer)?, input.parse::<Visibility>()?, input.parse()?);
        input.parse::<Token![:]>()?;
        Ok(Self { attributes, name, ty: input.parse()? })
    }
}

impl Header {
    /// `impl<..> Trait for Name<..> where .. { items }`.
    pub fn implement(&self, trait_: impl ToTokens, items: impl ToTokens) -> TokenStream {
        let (name, (generics, arguments, bounds)) = (&self.name, self.generics.split_for_impl());
        quote!(impl #generics #trait_ for #name #arguments #bounds { #items })
    }

    pub fn parameter_names(&self) -> Vec<&Ident> {
        self.generics.params.iter().filter_map(name_of).collect()
    }

    /// The type itself, which holds a node's arguments, and its `new`.
    pub fn declare(&self, arguments: &[Field]) -> TokenStream {
        let Self { attributes, visibility, name, generics: declared } = self;
        let (generics, type_arguments, bounds) = declared.split_for_impl();
        let (names, types): (Vec<_>, Vec<_>) = arguments.iter().map(|field| (&field.name, &field.ty)).unzip();
        let parameters = declared.type_params().map(|parameter| &parameter.ident);
        let (body, value) = if arguments.is_empty() && declared.params.is_empty() {
            (quote!(;), quote!(Self))
        } else {
            (
                quote!({ #(#names: #types,)* __types: ::core::marker::PhantomData<fn() -> (#(#parameters,)*)> }),
                quote!(Self { #(#names,)* __types: ::core::marker::PhantomData }),
            )
        };
        quote! {
            #(#attributes)*
            #visibility struct #name #declared #bounds #body

            impl #generics #name #type_arguments #bounds {
                /// Makes it from a node's arguments.
                #[allow(dead_code, clippy::new_without_default, clippy::too_many_arguments)]
                pub fn new(#(#names: #types),*) -> Self {
                    #value
                }
            }
        }
    }

    /// Declares the struct `{Name}{suffix}`, generic in what its fields use. Gives it and its type.
    pub fn companion(&self, suffix: &str, attributes: TokenStream, fields: &[Field]) -> (TokenStream, Type) {
        let (visibility, name) =
            (&self.visibility, format_ident!("{}{suffix}", self.name, span = Span::call_site()));
        let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
        let declared = self.generics_used_in(&quote!(#(#types)*));
        let (generics, arguments, bounds) = declared.split_for_impl();
        let about = format!("The {} of [`{}`].", suffix.to_lowercase(), self.name);
        let fields =
            fields.iter().map(|Field { attributes, name, ty }| quote!(#(#attributes)* pub #name: #ty));
        let declaration = quote! {
            #[doc = #about]
            #[allow(missing_docs, clippy::type_complexity)]
            #attributes
            #visibility struct #name #generics #bounds { #(#fields,)* }
        };
        (declaration, parse_quote!(#name #arguments))
    }

    /// The parameters that `tokens` mention, with the bounds that mention no others.
    fn generics_used_in(&self, tokens: &TokenStream) -> Generics {
        let unused: Vec<_> =
            self.parameter_names().into_iter().filter(|name| !mentions(tokens, name)).collect();
        let keep = |part: &dyn ToTokens| !unused.iter().any(|name| mentions(&part.to_token_stream(), name));
        let mut generics = Generics::default();
        for mut parameter in
            self.generics.params.iter().filter(|parameter| keep(&name_of(parameter))).cloned()
        {
            if let GenericParam::Type(parameter) = &mut parameter {
                parameter.bounds = parameter.bounds.iter().filter(|bound| keep(bound)).cloned().collect();
            }
            generics.params.push(parameter);
        }
        let predicates = self.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let kept: Vec<WherePredicate> = predicates.filter(|predicate| keep(predicate)).cloned().collect();
        generics.make_where_clause().predicates.extend(kept);
        generics
    }
}

fn name_of(parameter: &GenericParam) -> Option<&Ident> {
    match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Const(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(_) => None,
    }
}

pub fn mentions(tokens: &TokenStream, name: &Ident) -> bool {
    tokens.clone().into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == *name,
        TokenTree::Group(group) => mentions(&group.stream(), name),
        _ => false,
    })
}
