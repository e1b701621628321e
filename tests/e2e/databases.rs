//! The SQLite files of Nsight Systems and of Ascend's profiler.

use std::fs;
use std::path::Path;

use rusqlite::{Connection, OpenFlags, params};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{
    copy_of, each, files, int, list, merge, perfetto, public, report, run, scratch,
};

const SECRET: &str = "must-not-leak";
const SCHEMA: &str = "
    CREATE TABLE StringIds (id, value);
    INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'ncclDevKernel_Generic'), (3, 'cudaLaunchKernel_v7000'),
        (4, 'API_TOKEN=must-not-leak');
    CREATE TABLE META_DATA_EXPORT (name, value);
    INSERT INTO META_DATA_EXPORT VALUES ('EXPORT_SCHEMA_VERSION', '3.25.0');
    CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs);
    INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1779782330000000000);
    CREATE TABLE TARGET_INFO_SYSTEM_ENV (name, value);
    INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES ('Hostname', 'gpu1');
    CREATE TABLE META_DATA_CAPTURE (name, value);
    INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:ENVIRONMENT_VARIABLE', 'API_TOKEN=\"must-not-leak\"');
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, streamId, correlationId, globalPid, demangledName);
    CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
    CREATE TABLE NVTX_EVENTS (start, end, eventType, text, globalTid, textId, jsonText, binaryData);
    CREATE TABLE NVTX_PAYLOAD_SCHEMA_ENTRIES (schemaId, name, offset);
    INSERT INTO NVTX_PAYLOAD_SCHEMA_ENTRIES VALUES (5, 'NCCL communicator ID', NULL), (5, 'Message size [bytes]', 8);";

/// How an export gives the payloads of NCCL's ranges.
#[derive(Clone, Copy)]
enum Payloads {
    Json,
    Bytes,
    Absent,
}

/// Writes the export of `ranks`, which all-reduce in pairs after each of 8 kernels. Those of rank 3
/// take 3 ms instead of 1.
fn export(path: &Path, ranks: &[i64], payloads: Payloads) -> Connection {
    let database = Connection::open(path).unwrap();
    database.execute_batch(&format!("BEGIN; {SCHEMA}")).unwrap();
    for &rank in ranks {
        let (process, pair) = ((900 - rank) << 24, rank / 2);
        let (work, step) = (if rank == 3 { 3000 } else { 1000 }, 1200 + 2000 * pair);
        let launch = |id: i64, at: i64, (start, end): (i64, i64), name: i64| {
            let row = params![at * 1000, at * 1000 + 4000, process + 1, id];
            database
                .execute("INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (?, ?, ?, ?, 3)", row)
                .unwrap();
            let row = params![start * 1000, end * 1000, rank, id, process, name];
            database
                .execute("INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?, ?, ?, 7, ?, ?, ?)", row)
                .unwrap();
        };
        for nth in 0..8 {
            let (asked, start) = (100 + 20 * nth, 300 + step * nth);
            launch(2 * nth, asked, (start, start + work), 1);
            launch(2 * nth + 1, asked + 10, (start + work + 2, start + step - 2), 2);
            let (id, size) = (0xa0 + pair, 4096 + nth);
            let text =
                json!({"NCCL communicator ID": id, "Message size [bytes]": size}).to_string();
            let bytes = [1, 5, 16, 32, id, size].map(i64::to_le_bytes).concat();
            let (text, bytes) = match payloads {
                Payloads::Json => (Some(text), None),
                Payloads::Bytes => (None, Some(bytes)),
                Payloads::Absent => (None, None),
            };
            let row = params![(asked + 9) * 1000, (asked + 16) * 1000, process + 1, text, bytes];
            database
                .execute(
                    "INSERT INTO NVTX_EVENTS VALUES (?, ?, 59, 'ncclAllReduce', ?, NULL, ?, ?)",
                    row,
                )
                .unwrap();
        }
    }
    database.execute_batch("COMMIT").unwrap();
    database
}

fn one_file(ranks: &[i64], payloads: Payloads, change: &str) -> TempDir {
    let folder = scratch();
    export(&folder.path().join("a report?#%.sqlite"), ranks, payloads)
        .execute_batch(change)
        .unwrap();
    folder
}

#[track_caller]
fn assert_blames(dispatch: &Value, rank: u32) {
    let finding = &dispatch["findings"][0];
    assert_eq!(
        (&finding["ranks"], &finding["names"][0]),
        (&json!([rank]), &json!("gemm")),
        "{dispatch}"
    );
}

#[test]
fn the_processes_of_one_export_are_ranks_and_their_communicators_are_groups() {
    for payloads in [Payloads::Json, Payloads::Bytes] {
        let dispatch = report(one_file(&[0, 1, 2, 3], payloads, ""), &[]).exits(0).dispatch();
        assert_blames(&dispatch, 3);
        assert_eq!(each(&dispatch["communication"], "group"), ["NCCL group a0", "NCCL group a1"]);
        assert!(each(&dispatch["assumptions"], "code").contains(&"rank_order"));
    }
}

#[test]
fn an_export_without_payloads_says_how_to_get_them() {
    let ran = report(one_file(&[2, 3], Payloads::Absent, ""), &[]).exits(0);
    assert_blames(&ran.says(&["no_communicators", "--include-json true"]).dispatch(), 1);
}

#[test]
fn a_rank_comes_from_the_environment_and_nothing_else_does() {
    let folder = scratch();
    for rank in 0..4 {
        let database =
            export(&folder.path().join(format!("{}.sqlite", 9 - rank)), &[rank], Payloads::Json);
        let variable = "INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:ENVIRONMENT_VARIABLE', ?)";
        database.execute(variable, [format!("RANK=\"{rank}\"")]).unwrap();
    }
    let inputs = files(&folder);
    let (ran, out) = merge(&folder, &["--verbose"]);
    assert_blames(&ran.dispatch(), 3);
    run(&[&"digest", &folder.path(), &"-o", &out.path().join("digests")]).exits(0);
    assert_blames(&report(out.path().join("digests"), &[]).dispatch(), 3);
    let trace = fs::read(out.path().join("swimlane_d0.pftrace")).unwrap();
    assert!(!format!("{ran:?}{}", String::from_utf8_lossy(&trace)).contains(SECRET));
    assert_eq!(files(&folder), inputs);
}

#[test]
fn a_database_that_cannot_be_read_says_why() {
    for (change, why) in [
        ("DROP TABLE StringIds", "lacks the table StringIds"),
        ("DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL", "lacks the table CUPTI_ACTIVITY_KIND_KERNEL"),
        ("UPDATE META_DATA_EXPORT SET value = '4.0.0'", "schema has version 4"),
        ("ALTER TABLE CUPTI_ACTIVITY_KIND_RUNTIME DROP COLUMN nameId", "no such column: nameId"),
    ] {
        report(one_file(&[0, 1], Payloads::Json, change), &[]).exits(1).says(&[".sqlite", why]);
    }
    let folder = one_file(&[0, 1], Payloads::Json, "");
    let (file, whole) = (&files(&folder)[0], fs::read(&files(&folder)[0]).unwrap());
    for damaged in [&whole[..whole.len() / 2], &whole[9..]] {
        fs::write(file, damaged).unwrap();
        report(&folder, &[]).exits(1).says(&["damaged or cut short", "nsys export"]);
    }
}

#[test]
fn a_database_in_wal_mode_gets_no_journal_and_loses_no_row() {
    let folder = one_file(&[2, 3], Payloads::Json, "PRAGMA journal_mode = WAL");
    assert_blames(&report(&folder, &[]).exits(0).dispatch(), 1);
    assert_eq!(files(&folder).len(), 1);
    let writer = Connection::open(&files(&folder)[0]).unwrap();
    writer.execute_batch("INSERT INTO StringIds VALUES (9, 'new')").unwrap();
    report(&folder, &[]).exits(1).says(&["-wal"]);
}

#[test]
fn a_report_file_gets_the_command_that_exports_it() {
    let folder = scratch();
    fs::write(folder.path().join("job.nsys-rep"), "NVIDIA Tegra Profiler Report").unwrap();
    report(&folder, &[]).exits(1).says(&["job.nsys-rep", "nsys export --type sqlite"]);
}

fn open(path: &Path) -> Connection {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    Connection::open_with_flags(format!("file:{}?immutable=1", path.display()), flags).unwrap()
}

fn rows(path: &Path, tables: &[&str]) -> i64 {
    let count = |table| {
        open(path).query_row(&format!("SELECT count(*) FROM {table}"), [], |it| it.get::<_, i64>(0))
    };
    tables.iter().map(|table| count(table).unwrap()).sum()
}

/// The rows that were read of all ranks, but for those of the tables that are not drawn at all.
fn rows_read(ranks: &[Value], kind: &str) -> i64 {
    let undrawn = |rank: &Value| rank[kind]["left_out"]["table_not_read"].as_i64().unwrap_or(0);
    ranks.iter().map(|rank| int(&rank[kind]["read"]) - undrawn(rank)).sum()
}

#[test]
#[ignore = "needs the public captures and Perfetto"]
fn the_public_exports_merge_with_every_row_accounted_for() {
    for name in ["nsys_2gpu_before", "nsys_2gpu_after"] {
        let file = public(&format!("sqlite/{name}/report.sqlite"));
        let (ran, out) = merge(&file, &[]);
        let dispatch = ran.exits(0).dispatch();
        perfetto(&files(&out)[0], &[]);
        assert!(!String::from_utf8_lossy(&fs::read(&files(&out)[0]).unwrap()).contains(SECRET));
        let tables = ["KERNEL", "MEMCPY", "MEMSET", "RUNTIME", "SYNCHRONIZATION"];
        let tables = tables.map(|it| format!("CUPTI_ACTIVITY_KIND_{it}"));
        let (tables, ranks) = (tables.each_ref().map(String::as_str), list(&dispatch["ranks"]));
        assert_eq!(rows_read(ranks, "kernel_rows"), rows(&file, &tables[..3]));
        assert_eq!(
            rows_read(ranks, "records"),
            rows(&file, &tables) + rows(&file, &["NVTX_EVENTS"])
        );
        assert!(
            ranks.len() == 2 && int(&dispatch["links"][0]["count"]) > 25,
            "{}",
            dispatch["links"]
        );
    }
}

#[test]
#[ignore = "needs the public captures and Perfetto"]
fn ascend_databases_agree_with_the_vendors_own_analysis() {
    for name in ["ascend_level0", "ascend_level1"] {
        let (ran, out) = merge(public(&format!("sqlite/{name}")), &[]);
        let dispatch = ran.exits(0).dispatch();
        perfetto(&files(&out)[0], &[]);
        assert_eq!(
            (list(&dispatch["ranks"]).len(), &dispatch["links"][0]["count"]),
            (2, &json!(4))
        );
        for rank in list(&dispatch["ranks"]) {
            let file = Path::new(rank["file"].as_str().unwrap());
            let tables = ["PYTORCH_API", "CANN_API", "TASK", "COMMUNICATION_OP", "STEP_TIME"];
            assert_eq!(rows_read(std::slice::from_ref(rank), "records"), rows(file, &tables));
            let ns = |key: &str| int(&rank[key]);
            for (column, ours) in [
                ("stage", ns("span_ns")),
                ("computing", ns("compute_ns") - ns("collective_ns")),
                ("communication_not_overlapped", ns("collective_ns") + ns("exposed_wait_ns")),
                ("free", ns("idle_ns")),
            ] {
                let query = format!("SELECT {column} FROM StepTraceTime");
                let theirs: f64 = open(&file.with_file_name("analysis.db"))
                    .query_row(&query, [], |it| it.get(0))
                    .unwrap();
                assert!((ours as f64 / 1e3 - theirs).abs() < 10.0, "{column}: {ours} {theirs}");
            }
        }
    }
}

#[test]
#[ignore = "needs the public captures"]
fn an_ascend_database_beside_its_json_is_not_read_twice() {
    let folder = copy_of(public("torch/ascend_msinsight_level1"));
    let before = report(&folder, &[]).exits(0).dispatch();
    let name = "rank0_ascend_pt/ASCEND_PROFILER_OUTPUT/ascend_pytorch_profiler_0.db";
    fs::copy(public("sqlite/ascend_level1").join(name), folder.path().join(name)).unwrap();
    let ran = report(&folder, &[]).exits(0);
    assert_eq!(ran.dispatch(), before);
    assert!(each(&ran.json()["unused"], "reason")[0].contains("repeats the trace_view.json"));
}
