//! Finds a field that `skip_serializing_if` leaves out. bincode would not notice, and would read
//! the next field's bytes in its place. For a type with no such field, this compiles to nothing.

use serde::de::value::Error;
use serde::ser::{self, Error as _, Serialize};

pub fn check(value: &impl Serialize) -> Result<(), Error> {
    value.serialize(Strict)
}

struct Strict;

macro_rules! accept {
    ($returns:ty = $value:expr => $($method:ident($($ty:ty),*))+) => {$(
        #[inline(always)]
        fn $method(self, $(_: $ty),*) -> Result<$returns, Error> {
            Ok($value)
        }
    )+};
}

macro_rules! descend {
    ($receiver:ty => $($method:ident($($ty:ty),*))+) => {$(
        #[inline(always)]
        fn $method<T: Serialize + ?Sized>(self: $receiver, $(_: $ty,)* value: &T) -> Result<(), Error> {
            value.serialize(Strict)
        }
    )+};
}

impl ser::Serializer for Strict {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    accept! { () = () =>
        serialize_bool(bool) serialize_char(char) serialize_f32(f32) serialize_f64(f64)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_str(&str) serialize_bytes(&[u8]) serialize_none() serialize_unit()
        serialize_unit_struct(&'static str) serialize_unit_variant(&'static str, u32, &'static str)
    }
    accept! { Self = Self =>
        serialize_seq(Option<usize>) serialize_map(Option<usize>) serialize_tuple(usize)
        serialize_tuple_struct(&'static str, usize) serialize_tuple_variant(&'static str, u32, &'static str, usize)
        serialize_struct(&'static str, usize) serialize_struct_variant(&'static str, u32, &'static str, usize)
    }
    descend! { Self =>
        serialize_some() serialize_newtype_struct(&'static str)
        serialize_newtype_variant(&'static str, u32, &'static str)
    }

    fn collect_str<T: std::fmt::Display + ?Sized>(self, _: &T) -> Result<(), Error> {
        Ok(())
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compound {
    ($($name:ident)+ => $items:tt) => {$( compound!(@ $name $items); )+};
    (@ $name:ident { $($item:tt)* }) => {
        impl ser::$name for Strict {
            type Ok = ();
            type Error = Error;
            accept! { () = () => end() }
            $($item)*
        }
    };
}

compound!(SerializeSeq SerializeTuple => { descend! { &mut Self => serialize_element() } });
compound!(SerializeTupleStruct SerializeTupleVariant => { descend! { &mut Self => serialize_field() } });
compound!(SerializeMap => { descend! { &mut Self => serialize_key() serialize_value() } });
compound!(SerializeStruct SerializeStructVariant => {
    descend! { &mut Self => serialize_field(&'static str) }

    fn skip_field(&mut self, field: &'static str) -> Result<(), Error> {
        Err(Error::custom(format!("its field `{field}` is left out")))
    }
});
