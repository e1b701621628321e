//! Which kernel a row ran, and what it is called.

use super::*;

fn one_task() -> Files {
    Files::new(json!({ "aicore_tasks": [[0, 1, 1, 200, 300]] }))
        .with_graph(json!([node(1, [0, -1, -1])]), &[])
}

fn map(level: u8, name: &str) -> Value {
    json!({ "level": level, "callable_id_to_name": { "0": name } })
}

fn name(files: &Files) -> String {
    let capture = files.build();
    capture.strings[capture.tasks.first().unwrap().name].to_owned()
}

#[test]
fn each_vector_core_is_named_by_its_own_kernel() {
    let rows = json!([[0, 1, 1, 1, 2], [1, 1, 1, 1, 2], [2, 1, 1, 1, 2], [2, 2, 2, 3, 4]]);
    let tasks = json!([node(1, [0, 1, 2]), node(2, [-1, 3, -1])]);
    let capture = Files::new(json!({ "aicore_tasks": rows })).with_graph(tasks, &[]).build();
    assert_eq!(
        slices(&capture, View::Worker),
        [
            "AIC_0 func_0_a(t1) 1..2",
            "AIV_1 func_1_b(t1) 1..2",
            "AIV_2 func_2_c(t1) 1..2",
            "AIV_2 func_3_d(t2) 3..4"
        ]
    );
    assert_eq!(codes(&capture), [""; 0]);
}

#[test]
fn each_source_of_names_beats_the_ones_before() {
    let config = |name| format!("KERNELS = [{{'func_id': 0, 'name': '{name}'}}]");
    let mut files = one_task();
    files.context.name_maps.push(files.write("programs.json", map(3, "a chip program")));
    assert_eq!(name(&files), "func_0_a");
    files.context.kernel_config = Some(files.write("found.py", config("found config")));
    assert_eq!(name(&files), "found config");
    files.context.name_maps.push(files.write("found.json", map(2, "found map")));
    assert_eq!(name(&files), "found map");
    files.options.kernel_config = Some(files.write("given.py", config("given config")));
    assert_eq!(name(&files), "given config");
    files.options.func_names = Some(files.write("given.json", map(2, "given map")));
    assert_eq!(name(&files), "given map");
}

#[test]
fn maps_that_disagree_are_not_used() {
    let mut files = one_task();
    files.context.name_maps =
        vec![files.write("a.json", map(2, "a")), files.write("b.json", map(2, "b"))];
    assert_eq!(name(&files), "func_0_a");
    assert_eq!(codes(&files.build()), ["unusable_names"]);
}

#[test]
fn a_broken_file_is_an_error_only_if_the_user_named_it() {
    let mut files = one_task();
    let broken = files.write("broken", "{\"tasks\": [");
    files.context.deps = Some(broken.clone());
    files.context.name_maps = vec![broken.clone()];
    files.context.kernel_config = Some(broken.clone());
    assert_eq!(codes(&files.build()), ["unusable_names", "unusable_names", "unreadable_graph"]);
    let named = Some(broken.clone());
    for options in [
        ReadOptions { deps_json: named.clone(), ..Default::default() },
        ReadOptions { func_names: named.clone(), ..Default::default() },
        ReadOptions { kernel_config: named.clone(), ..Default::default() },
    ] {
        files.options = options;
        assert_eq!(files.try_build().unwrap_err().path, broken);
    }
}

#[test]
fn a_graph_that_does_not_fit_the_rows_is_reported() {
    let tasks = json!([{ "task_id": 1, "kernel_ids": [0, -1, -1], "block_num": 2 }]);
    let rows = json!([[0, 1, 1, 200, 300], [0, 9, 2, 400, 500]]);
    let capture = Files::new(json!({ "aicore_tasks": rows })).with_graph(tasks, &[]).build();
    assert_eq!(codes(&capture), ["missing_rows", "graph_mismatch"]);
    assert_eq!(
        capture.tasks.iter().map(|task| task.lacks_executions).collect::<Vec<_>>(),
        [true, false]
    );
}
