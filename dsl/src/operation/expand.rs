//! Writes the trait implementations of a valid operation.

use std::cell::Cell;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, GenericArgument, PathArguments, Result, Type, TypeParamBound, parse_quote_spanned};

use super::body::Reach::{self, Config, Emit, Meta, Part, Port, Resource, State as StateReach};
use super::body::{Scope, variable};
use super::emit::emit;
use super::parse::{Callback, ImplItem, Operation, State};
use super::validate::{ByPort, by_port};
use crate::header::Field;
use crate::{hidden, library};

/// What a callback that runs on a worker, for no state in particular, can reach.
const WORKER: &[Reach] = &[Config, Resource, Part, Emit];
const WORKER_AND_STATE: &[Reach] = &[Config, Resource, Part, Emit, StateReach];
const TOKEN: &[Reach] = &[Config, Resource, Part, Emit, StateReach, Meta, Port];
const TOKEN_OF_NO_PORT: &[Reach] = &[Config, Resource, Part, Emit, StateReach, Meta];

pub fn expand(operation: &Operation) -> Result<TokenStream> {
    let (header, span) = (&operation.header, Span::call_site());
    let writer = Writer { operation, library: library(span), emits: Cell::new(false) };
    let input = if operation.ports.inputs.is_empty() { writer.source()? } else { writer.react()? };
    let library = &writer.library;

    let (config_items, config) = writer.config()?;
    let (state_items, state) = writer.state()?;
    let (resource, key, lifecycle) = (writer.resource()?, writer.key()?, writer.lifecycle()?);
    let outlets = operation.ports.outputs.iter().rfold(
        quote!(()),
        |rest, Field { ty, .. }| quote_spanned!(ty.span()=> (#library::Outlet<#ty>, #rest)),
    );
    let (tied, files) = (operation.tied_to_caller, writer.files()?);
    let items = quote!(type Outlets = #outlets; const TIED_TO_CALLER: bool = #tied; #files #config #state #resource #key #lifecycle);
    let implementation = header.implement(quote!(#library::Operation), items);

    let is_stateless = operation.state.is_none() && operation.callback("key").is_none();
    let stateless = is_stateless.then(|| header.implement(quote!(#library::Stateless), quote!()));
    let default_strategy = operation.strategy.as_ref().map(|strategy| {
        let place = quote! {
            fn place(self, workflow: &#library::Workflow) -> #library::Node<Self> {
                workflow.node_with(self, #strategy)
            }
        };
        header.implement(quote!(#library::Component), place)
    });
    let (merge, impls, ports) = (writer.merge()?, writer.impls()?, operation.ports.expand(header));
    let actor = writer.actor();
    Ok(quote! {
        #config_items #state_items #ports #implementation #input #stateless #merge #impls #default_strategy #actor
    })
}

struct Writer<'a> {
    operation: &'a Operation,
    library: TokenStream,
    emits: Cell<bool>,
}

fn name(name: &str) -> Ident {
    Ident::new(name, hidden(Span::call_site()))
}

fn here(reach: Reach) -> Ident {
    variable(reach, Span::call_site())
}

fn ok() -> TokenStream {
    quote!(::core::result::Result::Ok)
}

fn itself() -> TokenStream {
    quote!(::core::convert::identity)
}

impl Writer<'_> {
    /// Compiles the value of a declaration, such as `initial_state`.
    fn value(
        &self,
        of: &str,
        reach: &[Reach],
        value: &TokenStream,
        ty: &Type,
        wrap: TokenStream,
    ) -> Result<TokenStream> {
        let (operation, emits) = (self.operation, &self.emits);
        let scope = Scope { operation, callback: of.to_owned(), reach, parameters: quote!(), emits };
        scope.compile(value, value.span(), quote!(#ty), wrap)
    }

    /// Compiles a callback, whose parameters are bound to `arguments`.
    fn body(
        &self,
        callback: &Callback,
        reach: &[Reach],
        arguments: &[Ident],
        wrap: TokenStream,
    ) -> Result<TokenStream> {
        let patterns = callback.parameters.iter().map(|parameter| &parameter.pat);
        let (operation, emits, parameters) = (self.operation, &self.emits, quote!(#(#patterns)*));
        let scope = Scope { operation, callback: callback.name().to_string(), reach, parameters, emits };
        let ty = match callback.returns() {
            None => quote!(()),
            Some(Type::ImplTrait(_)) => quote!(_),
            Some(_) if callback.name() == "conf" => quote!(Self::Config),
            Some(ty) => quote!(#ty),
        };
        let body = scope.compile(&callback.body, callback.body_span, ty, wrap)?;
        let bindings = std::iter::zip(&callback.parameters, arguments).map(|(parameter, argument)| {
            // A type that does not fit is then reported where the user wrote it.
            let argument = Ident::new(&argument.to_string(), hidden(parameter.ty.span()));
            quote!(#[allow(unused_variables)] let #parameter = #argument;)
        });
        let attributes = callback.attributes.iter().filter(|attribute| attribute.path().is_ident("allow"));
        Ok(quote!({ #(#attributes)* return { #(#bindings)* #body }; }))
    }

    /// A function on a worker's instance, whose parts it gives their names.
    fn on_worker(
        &self,
        signature: TokenStream,
        parameters: TokenStream,
        returns: TokenStream,
        body: TokenStream,
    ) -> TokenStream {
        let (library, op) = (&self.library, name("op"));
        let [config, resource, part, meta, emitter] = [Config, Resource, Part, Meta, Emit].map(here);
        quote! {
            #[inline(always)]
            fn #signature(#op: &mut #library::Instance<Self>, #parameters) -> #library::Outcome<#returns> {
                let (#config, #part, #meta) = (&*#op.config, &#op.part, &#op.meta);
                let (#resource, #emitter) = (&mut #op.resource, &mut #op.emitter);
                #body
            }
        }
    }

    fn with_state(&self, parameters: TokenStream) -> TokenStream {
        let (library, state) = (&self.library, here(StateReach));
        quote!(#state: &mut <Self as #library::Operation>::State, #parameters)
    }

    /// Runs the callback of this name that serves the port on which `value` came.
    fn dispatch(
        &self,
        callback: &str,
        mut body: impl FnMut(&Callback) -> Result<TokenStream>,
    ) -> Result<TokenStream> {
        let (ports, value, port) = (&self.operation.ports, name("value"), here(Port));
        let patterns = (0..ports.inputs.len()).map(|index| ports.on_input(index, &value));
        let names = ports.inputs.iter().map(|port| port.name.unraw().to_string());
        Ok(match by_port(self.operation, callback)? {
            ByPort::OneForAll(callback) => {
                let (body, ty) = (body(callback)?, &callback.parameters[0].ty);
                let typed = Ident::new("value", hidden(ty.span()));
                quote! {
                    let (#port, #value): (&'static str, #ty) = match #value { #(#patterns => (#names, #typed),)* };
                    #body
                }
            }
            ByPort::OneEach(callbacks) => {
                let bodies = callbacks.into_iter().map(body).collect::<Result<Vec<_>>>()?;
                quote!(match #value { #(#patterns => { let #port = #names; #bodies })* })
            }
        })
    }

    fn react(&self) -> Result<TokenStream> {
        let (library, header, value) = (&self.library, &self.operation.header, name("value"));
        let body = self.dispatch("react", |callback| self.body(callback, TOKEN, &[name("value")], ok()))?;
        let accumulate =
            (!self.emits.get()).then(|| header.implement(quote!(#library::Accumulate), quote!()));
        let react =
            self.on_worker(quote!(react), self.with_state(quote!(#value: Self::In)), quote!(()), body);
        let react = header.implement(quote!(#library::React), react);
        Ok(quote!(#react #accumulate))
    }

    fn source(&self) -> Result<TokenStream> {
        let (library, operation, value) = (&self.library, self.operation, name("value"));
        let header = &operation.header;
        let origin =
            operation.callback("stream").or(operation.callback("subscribe")).expect("it was validated");
        let item = item_type(origin)?;
        let react = match operation.callback("react") {
            Some(callback) => self.body(callback, TOKEN_OF_NO_PORT, &[name("value")], ok())?,
            None => {
                let value = parse_quote_spanned!(hidden(item.span())=> value);
                let (emit, ok) =
                    (emit(&operation.ports, &value, &operation.ports.outputs[0].name, false, false)?, ok());
                quote!(#emit #ok(()))
            }
        };
        let react =
            self.on_worker(quote!(react), self.with_state(quote!(#value: Self::Item)), quote!(()), react);
        let source = header.implement(quote!(#library::Source), quote!(type Item = #item; #react));

        let (part, own_part) = (here(Part), name("part"));
        let body = self.body(origin, &[Config, Resource, Part], &[name("part")], ok())?;
        let kind = if origin.name() == "stream" {
            let (in_parts, captured) = (!origin.parameters.is_empty(), header.parameter_names());
            let items =
                quote_spanned!(item.span()=> impl ::core::iter::Iterator<Item = #item> + use<#(#captured),*>);
            let stream =
                self.on_worker(quote!(stream), quote!(), items, quote!(let #own_part = #part.clone(); #body));
            header.implement(quote!(#library::Iterate), quote!(const IN_PARTS: bool = #in_parts; #stream))
        } else {
            let subscribe =
                self.on_worker(quote!(subscribe), quote!(), origin.returns().to_token_stream(), body);
            header.implement(quote!(#library::Subscribe), subscribe)
        };
        Ok(quote!(#source #kind))
    }

    /// The operation's own type and its config's, and the items of `Operation` that concern them.
    fn config(&self) -> Result<(TokenStream, TokenStream)> {
        let (library, operation, ok) = (&self.library, self.operation, ok());
        let fields = operation.config.clone().unwrap_or_default();
        let (declaration, ty) = match operation.config {
            Some(_) => operation.header.companion("Config", quote!(), &fields),
            None => (quote!(), syn::parse_quote!(())),
        };
        let (arguments, body) = match operation.callback("conf") {
            Some(conf) => {
                let arguments = conf.parameters.iter().map(argument).collect::<Result<Vec<_>>>()?;
                let names: Vec<_> = arguments.iter().map(|argument| &argument.name).collect();
                let values: Vec<_> =
                    names.iter().map(|argument| name(&format!("{}_", argument.unraw()))).collect();
                let body = self.body(conf, &[], &values, ok)?;
                let body = quote!(let Self { #(#names: #values,)* .. } = self; #body);
                (arguments, body)
            }
            None if operation.config.is_none() => (fields, quote!(#ok(()))),
            None => {
                let names: Vec<_> = fields.iter().map(|field| &field.name).collect();
                let body = quote!(#ok(Self::Config { #(#names: self.#names,)* }));
                (fields, body)
            }
        };
        let own_type = operation.header.declare(&arguments);
        let items = quote!(type Config = #ty; fn conf(self) -> #library::Outcome<Self::Config> { #body });
        Ok((quote!(#own_type #declaration), items))
    }

    fn state(&self) -> Result<(TokenStream, TokenStream)> {
        let (library, config) = (&self.library, here(Config));
        let (declaration, ty, value) = match &self.operation.state {
            None => (quote!(), syn::parse_quote!(()), quote!()),
            Some(State::Value(ty, value)) => (quote!(), (**ty).clone(), value.clone()),
            Some(State::Struct(fields)) => {
                let (fields, values): (Vec<_>, Vec<_>) = fields.iter().cloned().unzip();
                let derives = quote! {
                    #[derive(Clone, Debug, #library::serde::Serialize, #library::serde::Deserialize)]
                    #[serde(crate = "::pondskater::__private::serde", bound = "")]
                };
                let (declaration, ty) = self.operation.header.companion("State", derives, &fields);
                let names = fields.iter().map(|field| &field.name);
                (declaration, ty, quote!(Self::State { #(#names: #values,)* }))
            }
        };
        let body = self.value("initial_state", &[Config], &value, &ty, itself())?;
        Ok((
            declaration,
            quote!(type State = #ty; #[inline] fn initial_state(#config: &Self::Config) -> #ty { #body }),
        ))
    }

    fn resource(&self) -> Result<TokenStream> {
        let (library, config, part) = (&self.library, here(Config), here(Part));
        let (ty, value) = self.operation.resource.clone().unwrap_or((syn::parse_quote!(()), quote!()));
        let body = self.value("resource", &[Config, Part], &value, &ty, ok())?;
        Ok(quote! {
            type Resource = #ty;
            fn resource(#config: &Self::Config, #part: &#library::Part) -> #library::Outcome<#ty> { #body }
        })
    }

    fn key(&self) -> Result<TokenStream> {
        let (config, value, cow) = (here(Config), name("value"), quote!(::std::borrow::Cow));
        let (key, key_ref, sole, body) = match self.operation.callback("key").and_then(Callback::returns) {
            None => (quote!(()), quote!(()), quote!(Some(&())), quote!(#cow::Owned(()))),
            Some(returned) => {
                let body = self.dispatch("key", |callback| {
                    let lends = matches!(callback.returns(), Some(Type::Reference(_)));
                    let wrap = if lends { quote!(#cow::Borrowed) } else { quote!(#cow::Owned) };
                    self.body(callback, &[Config, Port], &[name("value")], wrap)
                })?;
                let ty = if let Type::Reference(lent) = returned { &lent.elem } else { returned };
                let library = library(ty.span());
                (quote_spanned!(ty.span()=> <#ty as #library::AsKey>::Key), quote!(#ty), quote!(None), body)
            }
        };
        Ok(quote! {
            type Key = #key;
            type KeyRef = #key_ref;
            const SOLE_KEY: ::core::option::Option<&'static Self::KeyRef> = ::core::option::Option::#sole;
            #[inline(always)]
            fn key<'a>(#config: &Self::Config, #value: &'a Self::In) -> #cow<'a, Self::KeyRef> { #body }
        })
    }

    fn files(&self) -> Result<TokenStream> {
        let Some(callback) = self.operation.callback("files") else { return Ok(quote!()) };
        let (config, body) = (here(Config), self.body(callback, &[Config], &[], itself())?);
        Ok(quote!(fn files(#config: &Self::Config) -> ::std::vec::Vec<::std::path::PathBuf> { #body }))
    }

    /// `open`, `flush` and `finish`.
    fn lifecycle(&self) -> Result<TokenStream> {
        let (mut items, key) = (TokenStream::new(), name("key"));
        let finish = self.with_state(quote!(#key: Self::Key));
        for (callback, reach, parameters) in
            [("open", WORKER, quote!()), ("flush", WORKER, quote!()), ("finish", WORKER_AND_STATE, finish)]
        {
            if let Some(callback) = self.operation.callback(callback) {
                let body = self.body(callback, reach, &[name("key")], ok())?;
                items.extend(self.on_worker(callback.name().to_token_stream(), parameters, quote!(()), body));
            }
        }
        Ok(items)
    }

    fn merge(&self) -> Result<TokenStream> {
        let Some(callback) = self.operation.callback("merge") else { return Ok(quote!()) };
        let (library, config, other) = (&self.library, here(Config), name("other"));
        let parameters = self.with_state(quote!(#other: Self::State));
        let body = self.body(callback, &[Config, StateReach], &[name("other")], ok())?;
        let merge =
            quote!(#[inline] fn merge(#config: &Self::Config, #parameters) -> #library::Outcome { #body });
        Ok(self.operation.header.implement(quote!(#library::Merge), merge))
    }

    /// The callbacks of third-party strategies.
    fn impls(&self) -> Result<TokenStream> {
        let item = |item: &ImplItem| {
            let callback = match item {
                ImplItem::Plain(item) => return Ok(item.to_token_stream()),
                ImplItem::Callback(callback) => callback,
            };
            let arguments: Vec<_> =
                (0..callback.parameters.len()).map(|index| name(&format!("argument{index}"))).collect();
            let types = callback.parameters.iter().map(|parameter| &parameter.ty);
            let parameters = quote!(#(#arguments: #types),*);
            let syn::Signature { ident, generics, output, .. } = &callback.signature;
            if callback.attributes.iter().any(|attribute| attribute.path().is_ident("pure")) {
                let (library, config) = (&self.library, here(Config));
                let body = self.body(callback, &[Config], &arguments, itself())?;
                let config = quote!(#config: &<Self as #library::Operation>::Config);
                return Ok(quote!(#[inline] fn #ident #generics(#config, #parameters) #output { #body }));
            }
            let body = self.body(callback, TOKEN_OF_NO_PORT, &arguments, ok())?;
            let returns = callback.returns().map_or(quote!(()), ToTokens::to_token_stream);
            Ok(self.on_worker(quote!(#ident #generics), self.with_state(parameters), returns, body))
        };
        let implement = |(path, items): &(syn::Path, Vec<ImplItem>)| {
            Ok(self
                .operation
                .header
                .implement(path, items.iter().map(item).collect::<Result<TokenStream>>()?))
        };
        self.operation.impls.iter().map(implement).collect()
    }

    fn actor(&self) -> TokenStream {
        let (library, header) = (&self.library, &self.operation.header);
        let (visibility, own, (generics, arguments, _)) =
            (&header.visibility, &header.name, header.generics.split_for_impl());
        let (actor, about) = (format_ident!("{own}Actor"), format!("[`{own}`] as an actix actor."));
        quote! {
            #[doc = #about]
            #[allow(dead_code, type_alias_bounds)]
            #visibility type #actor #generics = #library::OperationActor<#own #arguments>;
        }
    }
}

/// A parameter of `conf`, which is one of the node's arguments.
fn argument(parameter: &syn::PatType) -> Result<Field> {
    let syn::Pat::Ident(pattern) = &*parameter.pat else {
        return Err(Error::new_spanned(&parameter.pat, "give this argument a plain name"));
    };
    Ok(Field { attributes: Vec::new(), name: pattern.ident.clone(), ty: (*parameter.ty).clone() })
}

/// The `T` of `-> impl Iterator<Item = T>` or `-> Feed<T>`.
fn item_type(callback: &Callback) -> Result<&Type> {
    let path = match callback.returns() {
        Some(Type::Path(feed)) if callback.name() == "subscribe" => Some(&feed.path),
        Some(Type::ImplTrait(iterator)) => match iterator.bounds.first() {
            Some(TypeParamBound::Trait(bound)) => Some(&bound.path),
            _ => None,
        },
        _ => None,
    };
    if let Some(PathArguments::AngleBracketed(generics)) =
        path.and_then(|path| path.segments.last()).map(|last| &last.arguments)
        && let Some(GenericArgument::Type(ty) | GenericArgument::AssocType(syn::AssocType { ty, .. })) =
            generics.args.first()
    {
        return Ok(ty);
    }
    let form = if callback.name() == "stream" { "impl Iterator<Item = Type>" } else { "Feed<Type>" };
    Err(Error::new_spanned(&callback.signature.output, format!("write `-> {form}`")))
}
