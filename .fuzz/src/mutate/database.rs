//! Changes to the rows of a database. A change to its bytes mostly tests SQLite, and not us.

use fastrand::Rng;
use rusqlite::types::Value;
use rusqlite::{Connection, MAIN_DB};

/// Changes a column of some rows, or copies or removes rows, a column or a table.
pub(super) fn mutate(file: &mut Vec<u8>, rng: &mut Rng) -> rusqlite::Result<()> {
    let mut database = Connection::open_in_memory()?;
    database.deserialize_read_exact(MAIN_DB, &file[..], file.len(), false)?;
    let columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c";
    let columns: Vec<(String, String)> = (database.prepare(columns)?)
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect::<Result<_, _>>()?;
    let Some((table, column)) = rng.choice(columns) else { return Ok(()) };
    let (table, column) = (format!("{table:?}"), format!("{column:?}"));
    let every = 1 << rng.u8(..6);
    let some = format!("rowid % {every} = {}", rng.u32(..every));
    let value = match rng.u8(..8) {
        0 => Value::Null,
        1 => Value::Text(
            rng.choice(["", "ncclGroupEnd", "ProfilerStep#1", "{}"]).unwrap_or("").into(),
        ),
        2 => Value::Real(rng.f64() * 1e20),
        3 => Value::Blob((0..rng.usize(..64)).map(|_| rng.u8(..) >> rng.u8(..8)).collect()),
        _ => Value::Integer(rng.i64(..) >> rng.u8(..64)),
    };
    let update = |to: &str| {
        database.execute(&format!("UPDATE {table} SET {column} = {to} WHERE {some}"), [&value])
    };
    match rng.u8(..20) {
        0 => database.execute(&format!("DROP TABLE {table}"), []),
        1 => database.execute(&format!("ALTER TABLE {table} DROP COLUMN {column}"), []),
        2 => database.execute(&format!("DELETE FROM {table} WHERE {some}"), []),
        3 => {
            database.execute(&format!("INSERT INTO {table} SELECT * FROM {table} WHERE {some}"), [])
        }
        4..10 => update(&format!("{column} + ?")),
        _ => update("?"),
    }?;
    *file = database.serialize(MAIN_DB)?.to_vec();
    Ok(())
}
