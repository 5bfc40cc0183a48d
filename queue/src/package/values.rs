//! The text of captures and results. It is RON: JSON would lose NaN, `Some(None)` and tuples as keys.

use std::fmt;

use pondskater_runtime::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::known_fields::{KnownFields, UNKNOWN_FIELD};

const LONGEST: usize = 16 << 20;

/// The text of `value`, which is to be read as a `T`. `what` is its name in errors.
pub fn encode<T: DeserializeOwned>(value: &impl Serialize, what: &str) -> Result<String> {
    let mut line = Line::default();
    ron::ser::to_writer(&mut line, value).map_err(|why| match why {
        _ if line.0.len() > LONGEST => too_long(what),
        ron::Error::ExceededRecursionLimit => too_deep(what),
        why => Error::new(format!("cannot encode {what}: {why}")),
    })?;
    // A type that does not survive fails here, and not in another process tomorrow.
    decode::<T>(&line.0, what)?;
    Ok(line.0)
}

/// A field that `T` does not have is an error, since it may have been renamed.
pub fn decode<T: DeserializeOwned>(text: &str, what: &str) -> Result<T> {
    if text.len() > LONGEST {
        return Err(too_long(what));
    }
    let refuse = |why| Error::new(format!("cannot decode {what} as `{}`: {why}", std::any::type_name::<T>()));
    let mut reader = ron::Deserializer::from_str(text).map_err(|why| refuse(why.to_string()))?;
    match T::deserialize(KnownFields(&mut reader)).and_then(|value| reader.end().map(|()| value)) {
        Ok(value) => Ok(value),
        Err(ron::Error::Message(why)) if why == UNKNOWN_FIELD => {
            let read = text[..text.len() - reader.remainder().len()].trim_end_matches(':');
            Err(refuse(format!(
                "there is no field `{}`",
                read.rsplit(['(', '{', ',']).next().unwrap_or(read)
            )))
        }
        Err(ron::Error::ExceededRecursionLimit) => Err(too_deep(what)),
        Err(why) => Err(refuse(why.to_string())),
    }
}

fn too_long(what: &str) -> Error {
    Error::new(format!("the text of {what} is over {} MB", LONGEST >> 20))
        .with_help("keep the data in a file or a database, and pass its name")
}

fn too_deep(what: &str) -> Error {
    Error::new(format!("there is too deep a nesting of values in {what}"))
        .with_help("RON holds 128 levels, and a field or an item may take two; keep a long chain in a `Vec`")
}

/// Text with no control character, up to the limit.
#[derive(Default)]
struct Line(String);

impl fmt::Write for Line {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        // RON escapes what is in a string, but writes a `char` as it is.
        for character in more.chars() {
            if character.is_control() {
                self.0.extend(character.escape_unicode());
            } else {
                self.0.push(character);
            }
            if self.0.len() > LONGEST {
                return Err(fmt::Error);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_from_elsewhere_is_held_to_the_limit_too() {
        let error = decode::<u8>(&("1".to_owned() + &" ".repeat(LONGEST)), "the result").unwrap_err();
        assert!(error.to_string().starts_with("the text of the result is over 16 MB"));
    }

    #[test]
    fn the_limit_of_nesting_is_told_in_the_users_terms() {
        #[derive(Serialize, serde::Deserialize)]
        struct Tree(Vec<Tree>);
        let nested = |depth| (0..depth).fold(Tree(Vec::new()), |inner, _| Tree(vec![inner]));
        assert!(encode::<Tree>(&nested(25), "the captures").is_ok());
        let error = encode::<Tree>(&nested(129), "the captures").unwrap_err();
        assert!(error.to_string().starts_with("there is too deep a nesting of values in the captures"));
    }
}
