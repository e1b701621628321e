//! Reading a profiler's SQLite database, without changing it or leaving anything beside it.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row};
use rustc_hash::FxHashMap;

use crate::ReadError;
use crate::input::read_head;

pub(crate) type Queried<T> = rusqlite::Result<T>;

const SIGNATURE: &[u8] = b"SQLite format 3\0";

pub(crate) struct Database<'a> {
    path: &'a Path,
    connection: Connection,
    /// Views are not among these. A view is a query from the file, and might never end.
    tables: BTreeSet<String>,
    /// How the profiler writes the file anew: a sentence with no full stop.
    remedy: &'static str,
}

/// Whether the file at `path` begins as a database does, once it is unzipped.
pub(crate) fn is_database(path: &Path) -> bool {
    read_head(path).starts_with(SIGNATURE)
}

impl<'a> Database<'a> {
    pub(crate) fn open(path: &'a Path, remedy: &'static str) -> Result<Self, ReadError> {
        let whole_path = path.canonicalize().map_err(|error| ReadError::io(path, &error))?;
        std::fs::File::open(path).map_err(|error| ReadError::io(path, &error))?;
        let mut log = whole_path.clone().into_os_string();
        log.push("-wal");
        if Path::new(&log).metadata().is_ok_and(|log| log.len() > 0) {
            return Err(ReadError::new(
                path,
                "some of its rows are still in the -wal file beside it",
                "Close the program that has it open, or run `sqlite3 FILE 'PRAGMA wal_checkpoint'`",
            ));
        }
        // Even a reader makes a journal and takes locks, unless the file is said to be immutable.
        let name = percent_encode(whole_path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0";
        let attempt = || {
            let connection =
                Connection::open_with_flags(format!("file:{name}?immutable=1"), flags)?;
            let table = |row: &Row<'_>| text(row, 0).map(Option::unwrap_or_default);
            let tables =
                connection.prepare(listing)?.query_map([], table)?.collect::<Queried<_>>()?;
            Ok(Self { path, connection, tables, remedy })
        };
        attempt().map_err(|error| explain(path, "its list of tables", &error, remedy))
    }

    pub(crate) fn has(&self, table: &str) -> bool {
        self.tables.contains(table)
    }

    pub(crate) fn has_column(&self, table: &str, column: &str) -> bool {
        self.connection.column_exists(None, table, column).unwrap_or(false)
    }

    pub(crate) fn require(&self, table: &str) -> Result<(), ReadError> {
        let missing =
            || ReadError::new(self.path, format!("it lacks the table {table}"), self.remedy);
        self.has(table).then_some(()).ok_or_else(missing)
    }

    /// Refuses a schema whose first number, under `key` in `table`, is above the `known` one.
    pub(crate) fn require_schema(
        &self,
        (table, key): (&str, &str),
        known: i64,
    ) -> Result<(), ReadError> {
        let stated = self.setting(table, key)?.unwrap_or_default();
        match stated.split('.').next().and_then(|major| major.parse::<i64>().ok()) {
            Some(major) if major > known => Err(ReadError::new(
                self.path,
                format!("its schema has version {major}, and this release reads up to {known}"),
                "Upgrade swimlane-merge",
            )),
            _ => Ok(()),
        }
    }

    /// Passes the `columns` of each row of `table` to `read`. A profiler leaves out a table that
    /// would be empty, so one that is absent has no rows.
    pub(crate) fn each_row(
        &self,
        table: &str,
        columns: &str,
        read: impl FnMut(&Row<'_>) -> Queried<()>,
    ) -> Result<(), ReadError> {
        if !self.has(table) {
            return Ok(());
        }
        let query = format!("SELECT {columns} FROM \"{}\"", table.replace('"', "\"\""));
        let attempt = || self.connection.prepare(&query)?.query_map([], read)?.collect();
        let rows: Queried<()> = attempt();
        rows.map_err(|error| explain(self.path, &format!("its table {table}"), &error, self.remedy))
    }

    /// What `read` makes of each row of `table`, where it makes something.
    pub(crate) fn collect<T, C: Default + Extend<T>>(
        &self,
        table: &str,
        columns: &str,
        mut read: impl FnMut(&Row<'_>) -> Queried<Option<T>>,
    ) -> Result<C, ReadError> {
        let mut all = C::default();
        self.each_row(table, columns, |row| read(row).map(|item| all.extend(item)))?;
        Ok(all)
    }

    /// The first thing that `read` makes of the rows of `table`.
    pub(crate) fn first<T>(
        &self,
        table: &str,
        columns: &str,
        read: impl FnMut(&Row<'_>) -> Queried<Option<T>>,
    ) -> Result<Option<T>, ReadError> {
        Ok(self.collect::<_, Vec<_>>(table, columns, read)?.into_iter().next())
    }

    /// A table of strings, by their ids.
    pub(crate) fn strings(&self, table: &str, column: &str) -> Result<Names, ReadError> {
        let read = |row: &Row<'_>| Ok(row.get::<_, Option<i64>>(0)?.zip(text(row, 1)?));
        self.collect(table, &format!("id, {column}"), read).map(Names)
    }

    /// The value of `key` in a table of names and values.
    pub(crate) fn setting(&self, table: &str, key: &str) -> Result<Option<String>, ReadError> {
        self.first(table, "name, value", |row| {
            Ok(text(row, 1)?.filter(|_| text(row, 0).is_ok_and(|it| it.as_deref() == Some(key))))
        })
    }

    /// How many rows there are in the tables that have one of the `time_columns` and are not `read`.
    pub(crate) fn other_timed_rows(
        &self,
        read: &[&str],
        time_columns: &[&str],
    ) -> Result<u64, ReadError> {
        let has_time = |table: &&String| {
            !read.contains(&table.as_str())
                && time_columns.iter().any(|it| self.has_column(table, it))
        };
        let mut total = 0;
        for table in self.tables.iter().filter(has_time) {
            self.each_row(table, "count(*)", |row| row.get(0).map(|count: u64| total += count))?;
        }
        Ok(total)
    }
}

/// A table of strings. A profiler may keep a job's output and secrets there too, so only those that
/// an event names are ever taken out.
pub(crate) struct Names(FxHashMap<i64, String>);

impl Names {
    /// The string whose id is in `column` of `row`.
    pub(crate) fn of(&self, row: &Row<'_>, column: usize) -> Queried<Option<&str>> {
        Ok(row.get::<_, Option<i64>>(column)?.and_then(|id| self.0.get(&id)).map(String::as_str))
    }
}

/// The text or the whole number in `column` of `row`.
pub(crate) fn text(row: &Row<'_>, column: usize) -> Queried<Option<String>> {
    Ok(match row.get_ref(column)? {
        ValueRef::Text(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
        ValueRef::Integer(number) => Some(number.to_string()),
        _ => None,
    })
}

fn explain(path: &Path, what: &str, error: &rusqlite::Error, remedy: &str) -> ReadError {
    let cause = match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase), _) => {
            format!("the database is damaged or cut short, in {what}")
        }
        (_, rusqlite::Error::SqlInputError { msg, .. }) => {
            format!("{what} is not as this release knows it: {msg}")
        }
        _ => format!("{what} is not as this release knows it: {error}"),
    };
    ReadError::new(path, cause, remedy)
}
