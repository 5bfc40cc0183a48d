//! Writes records as Parquet.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_json::ReaderBuilder;
use arrow_schema::{DataType, Field, Fields, Schema};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::columns::{Columns, Kind};
use super::encoder::Out;
use crate::prelude::*;
use crate::records::json;

const BATCH_SIZE: usize = 1 << 20;

/// A row group is held in memory until it is whole.
const ROW_GROUP_SIZE: usize = 32 << 20;

pub fn write(
    columns: &Columns,
    records: impl Iterator<Item = io::Result<String>>,
    out: Out,
) -> Result<(), Error> {
    let write = || -> Outcome {
        // Readers refuse a file with no columns.
        let fields =
            if columns.0.is_empty() { vec![field("value", &Kind::Unknown)].into() } else { fields(columns) };
        let schema = Arc::new(Schema::new(fields));
        let mut decoder =
            ReaderBuilder::new(schema.clone()).with_batch_size(BATCH_SIZE / 16).build_decoder()?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let mut writer = ArrowWriter::try_new(out, schema, Some(properties))?;
        let (mut records, mut json) = (records.peekable(), Vec::new());
        while records.peek().is_some() {
            for record in records.by_ref().take(BATCH_SIZE / 16) {
                write_object(&record?, columns, &mut json)?;
                if json.len() >= BATCH_SIZE {
                    break;
                }
            }
            decoder.decode(&json)?;
            json.clear();
            decoder.flush()?.map_or(Ok(()), |batch| writer.write(&batch))?;
            if writer.memory_size() >= ROW_GROUP_SIZE {
                writer.flush()?;
            }
        }
        Ok(writer.close().map(drop)?)
    };
    write().map_err(Error::new)
}

fn fields(columns: &Columns) -> Fields {
    columns.0.iter().map(|(name, kind)| field(name, kind)).collect()
}

fn field(name: &str, kind: &Kind) -> Field {
    let data_type = match kind {
        Kind::Boolean => DataType::Boolean,
        Kind::Integer { least, most } if [*least, *most].iter().all(|&n| i64::try_from(n).is_ok()) => {
            DataType::Int64
        }
        Kind::Integer { least, most } if *least >= 0 && u64::try_from(*most).is_ok() => DataType::UInt64,
        Kind::Integer { .. } => DataType::Decimal128(38, 0),
        Kind::Float => DataType::Float64,
        Kind::List(items) => DataType::List(field("element", items).into()),
        Kind::Struct(columns) if !columns.0.is_empty() => DataType::Struct(fields(columns)),
        Kind::Struct(_) | Kind::Unknown | Kind::Text | Kind::Mixed => DataType::Utf8,
    };
    Field::new(name, data_type, true)
}

/// Writes a record again, with what does not fit a column's type as text.
fn write_object(object: &str, columns: &Columns, json: &mut Vec<u8>) -> Outcome {
    let (mut outcome, mut lead) = (Ok(()), "");
    json.push(b'{');
    json::cells(object, |name, value| {
        if outcome.is_ok() {
            let _ = write!(json, "{}{}:", std::mem::replace(&mut lead, ","), serde_json::Value::from(name));
            outcome = write_value(value, &columns.0[name], json);
        }
    })?;
    json.push(b'}');
    outcome
}

fn write_value(value: &str, kind: &Kind, json: &mut Vec<u8>) -> Outcome {
    match kind {
        _ if value == "null" || value.starts_with('"') => json.extend_from_slice(value.as_bytes()),
        Kind::Struct(columns) if !columns.0.is_empty() => write_object(value, columns, json)?,
        Kind::Struct(_) | Kind::Mixed => serde_json::to_writer(json, value)?,
        Kind::List(kind) => {
            let mut items = Vec::new();
            json::members(value, |_, item| items.push(item))?;
            json.push(b'[');
            for (index, item) in items.into_iter().enumerate() {
                json.extend((index > 0).then_some(b','));
                write_value(item, kind, json)?;
            }
            json.push(b']');
        }
        _ => json.extend_from_slice(value.as_bytes()),
    }
    Ok(())
}
