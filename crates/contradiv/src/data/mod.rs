//! From a user's table to the rows that experts see, and back. Each folder imports only from those before it.
//!
//! 1. [`table`]: rows as the user has them.
//! 2. [`layout`]: slots as experts see them, with any box and whitening.
//! 3. [`schema`]: each column's kind and coding, as a model remembers them.
//! 4. [`dataset`]: coded rows and their statistics.
//! 5. [`ingest`]: the steps from a table, by way of a schema, to a data set, and back.
//!
//! A new kind of column is a `Coding` in `schema/column.rs`. It is chosen in `ingest/infer/coding.rs`, and its cells are
//! coded and decoded in `ingest/column_codec.rs`. Experts need to know of it only if it has a new `Support`, in
//! `layout/support.rs`.

pub(crate) mod dataset;
pub(crate) mod ingest;
pub(crate) mod layout;
pub(crate) mod schema;
pub(crate) mod table;
