//! Apache Parquet files with plain columns.

use std::{
    io::{self, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use parquet::{
    basic::{Compression, ConvertedType, LogicalType, Repetition, Type as Physical},
    data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type},
    errors::ParquetError,
    file::{
        properties::WriterProperties,
        reader::{FileReader, SerializedFileReader},
        writer::SerializedFileWriter,
    },
    record::Field,
    schema::types::Type,
};

use crate::{
    data::table::{Table, builder::TableBuilder, cell::Cell},
    engine::context::Context,
    io::{limits::check_shape, source::Source},
    support::{
        error::{Error, Result, quoted},
        memory,
        message::message,
    },
};

pub(in crate::io) fn read(source: &mut Source<'_>, context: &mut Context<'_>) -> Result<Table> {
    let (bytes, name) = (source.read_all()?, &source.name);
    // The library asserts some of what a damaged file can break.
    DECODING.set(true);
    let decoded = catch_unwind(AssertUnwindSafe(|| decode(name, bytes, context)));
    DECODING.set(false);
    decoded.unwrap_or_else(|_| Err(damaged(name, "invalid pages")))
}

thread_local! {
    static DECODING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Whether a panic on this thread would be caught and returned as an error, so that a panic hook need not print it.
pub fn is_panic_handled() -> bool {
    DECODING.get()
}

fn damaged(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::input(name, message!("it is not a whole Parquet file ({cause}); copy it again, or set {}", [Format]))
}

fn decode(name: &str, bytes: Vec<u8>, context: &mut Context<'_>) -> Result<Table> {
    let failed = |cause: ParquetError| damaged(name, cause);
    let reader = SerializedFileReader::new(bytes::Bytes::from(bytes)).map_err(failed)?;
    let metadata = reader.metadata();
    let fields = metadata.file_metadata().schema().get_fields();
    let is_plain = |field: &Type| field.is_primitive() && field.get_basic_info().repetition() != Repetition::REPEATED;
    if let Some(nested) = fields.iter().find(|field| !is_plain(field)) {
        let column = quoted(nested.name());
        return Err(Error::input(name, format_args!("column {column} holds lists or records; flatten or remove it")));
    }
    let height =
        metadata.row_groups().iter().fold(0usize, |rows, group| rows.saturating_add(group.num_rows() as usize));
    check_shape(name, height, fields.len())?;
    let largest_group = metadata.row_groups().iter().map(|group| group.total_byte_size() as usize).max().unwrap_or(0);
    memory::check_available(largest_group)
        .map_err(|need| Error::input(name, format_args!("{need}; save it in smaller row groups")))?;

    let is_time =
        |field: &Arc<Type>| matches!(field.get_basic_info().logical_type_ref(), Some(LogicalType::Timestamp { .. }));
    let times: Vec<bool> = fields.iter().map(is_time).collect();
    let mut builder = TableBuilder::new(name, fields.len());
    for (index, row) in reader.get_row_iter(None).map_err(failed)?.enumerate() {
        for (column, (_, field)) in row.map_err(failed)?.get_column_iter().enumerate() {
            match (field, number(field)) {
                // Nanoseconds come as bare integers.
                (Field::Long(time), _) if times[column] => {
                    builder.set(column, Cell::Text(&Field::TimestampMicros(time / 1000).to_string()))
                }
                (_, Some(value)) => builder.set(column, Cell::from_number(value)),
                (Field::Str(text), _) if text.is_empty() => builder.set(column, Cell::Missing),
                (Field::Str(text), _) => builder.set(column, Cell::Text(text)),
                (other, _) => builder.set(column, Cell::Text(&other.to_string())),
            }
        }
        builder.end_row()?;
        if index % 1024 == 0 {
            context.progress("reading", index, height)?;
        }
    }
    Table::from_builder(builder).with_names(fields.iter().map(|field| field.name()))
}

/// NaN for a null, and `None` for an integer too long to keep as a number.
fn number(field: &Field) -> Option<f64> {
    const LONGEST: u64 = 1 << 53;
    Some(match *field {
        Field::Null => f64::NAN,
        Field::Byte(value) => value.into(),
        Field::Short(value) => value.into(),
        Field::Int(value) => value.into(),
        Field::Long(value) if value.unsigned_abs() < LONGEST => value as f64,
        Field::UByte(value) => value.into(),
        Field::UShort(value) => value.into(),
        Field::UInt(value) => value.into(),
        Field::ULong(value) if value < LONGEST => value as f64,
        Field::Float16(value) => value.into(),
        Field::Float(value) => value.into(),
        Field::Double(value) => value,
        Field::Decimal(_) => field.to_string().parse().ok()?,
        _ => return None,
    })
}

pub(in crate::io) fn write(table: &Table, writer: &mut dyn Write) -> io::Result<()> {
    writer.write_all(&encode(&table.with_keys_as_columns()).map_err(io::Error::other)?)
}

/// The plainest type that holds every cell of a column.
fn physical_type(table: &Table, column: usize) -> Physical {
    let mut cells = (0..table.height()).map(|row| table.cell(row, column)).filter(|&cell| cell != Cell::Missing);
    if cells.clone().all(|cell| integer(cell).is_some()) {
        Physical::INT64
    } else if cells.clone().all(|cell| matches!(cell, Cell::Text("true" | "false"))) {
        Physical::BOOLEAN
    } else if cells.all(|cell| cell.plain_number().is_some()) {
        Physical::DOUBLE
    } else {
        Physical::BYTE_ARRAY
    }
}

fn integer(cell: Cell<'_>) -> Option<i64> {
    match cell {
        Cell::Number(value) => (value.fract() == 0.0 && value.abs() < 1e15).then_some(value as i64),
        Cell::Text(text) => text.parse().ok().filter(|value: &i64| value.to_string() == text),
        Cell::Missing => None,
    }
}

fn encode(table: &Table) -> parquet::errors::Result<Vec<u8>> {
    let types: Vec<Physical> = (0..table.width()).map(|column| physical_type(table, column)).collect();
    let field = |column: usize| {
        let converted = if types[column] == Physical::BYTE_ARRAY { ConvertedType::UTF8 } else { ConvertedType::NONE };
        Type::primitive_type_builder(&table.name(column), types[column])
            .with_converted_type(converted)
            .build()
            .map(Arc::new)
    };
    let schema = Type::group_type_builder("table")
        .with_fields((0..table.width()).map(field).collect::<std::result::Result<_, _>>()?);
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema.build()?), Arc::new(properties))?;
    let mut group = file.next_row_group()?;
    for (column, physical) in types.iter().enumerate() {
        let Some(mut chunk) = group.next_column()? else { break };
        let cells = (0..table.height()).map(|row| table.cell(row, column));
        let levels: Vec<i16> = cells.clone().map(|cell| i16::from(cell != Cell::Missing)).collect();
        let (filled, levels) = (cells.filter(|&cell| cell != Cell::Missing), Some(&levels[..]));
        match physical {
            Physical::INT64 => {
                chunk.typed::<Int64Type>().write_batch(&Vec::from_iter(filled.filter_map(integer)), levels, None)
            }
            Physical::DOUBLE => {
                chunk.typed::<DoubleType>().write_batch(&Vec::from_iter(filled.filter_map(Cell::number)), levels, None)
            }
            Physical::BOOLEAN => chunk.typed::<BoolType>().write_batch(
                &Vec::from_iter(filled.map(|cell| cell == Cell::Text("true"))),
                levels,
                None,
            ),
            _ => {
                let texts: Vec<ByteArray> = filled.map(|cell| cell.to_string().into_bytes().into()).collect();
                chunk.typed::<ByteArrayType>().write_batch(&texts, levels, None)
            }
        }?;
        chunk.close()?;
    }
    group.close()?;
    file.into_inner()
}
