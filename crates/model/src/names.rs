//! The telling part of a kernel's or an operator's name, for places that have no room for it all.

/// The most characters that [`short`] gives.
const LIMIT: usize = 60;

/// Template arguments that tell no kernel from another: types, and PyTorch's wrappers of a functor.
const UNTELLING: &str = "anonymous namespace const signed unsigned true false void bool char short \
    int long float double Half BFloat16 __half __nv_bfloat16 complex array Array lambda operator \
    gpu_kernel_impl gpu_kernel_impl_nocast AUnaryFunctor BUnaryFunctor BinaryFunctor ReduceOp \
    func_wrapper_t TensorListMetadata TensorIteratorBase TensorIterator OpaqueType";

/// The telling part of `name`. If even that is long, its middle is left out, since a frame's
/// function and a GEMM's tile size come last.
pub fn short(name: &str) -> String {
    let name = name.strip_prefix("autograd::engine::evaluate_function: ").unwrap_or(name);
    // PyTorch adds the class of a data loader's iterator.
    let name = name.split_once(")#").map_or(name, |(call, _)| &name[..=call.len()]);
    let name = cpp_kernel(name).unwrap_or_else(|| name.to_owned());
    let length = name.chars().count();
    if length <= LIMIT {
        return name;
    }
    let (head, tail) = (LIMIT / 2 - 3, LIMIT / 2);
    name.chars().take(head).chain("...".chars()).chain(name.chars().skip(length - tail)).collect()
}

/// Whether `name` is that of a built-in function of Python, which says little without its caller.
pub fn is_built_in(name: &str) -> bool {
    name.starts_with("<built-in ")
}

/// A C++ function's own name, with the first of its template arguments that says what it does.
/// Hundreds of kernels are `elementwise_kernel` or `Kernel2`, and differ only there.
fn cpp_kernel(name: &str) -> Option<String> {
    let has_parameters = name.ends_with(')') && (name.contains("::") || name.contains(['<', '*']));
    let name = name.strip_prefix("void ").or(has_parameters.then_some(name))?;
    let name = name.replace("(anonymous namespace)::", "");
    let (path, rest) = name.split_at(name.find(['<', '(']).unwrap_or(name.len()));
    let function = path.rsplit("::").next()?;
    if function.is_empty() || !path.chars().all(|c| is_in_word(c) || c == ':') {
        return None;
    }
    let mut depth = 0;
    let arguments_end = rest.find(|c| {
        depth += i64::from(c == '<') - i64::from(c == '>');
        depth == 0
    });
    let paths = rest[..arguments_end.unwrap_or(rest.len())].split(|c| !is_in_word(c) && c != ':');
    let telling = paths.filter_map(|path| path.rsplit("::").next()).find(|word| {
        word.starts_with(char::is_alphabetic) && !UNTELLING.split(' ').any(|it| it == *word)
    });
    Some(telling.map_or_else(|| function.to_owned(), |word| format!("{function}<{word}>")))
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_keeps_what_tells_it_from_others() {
        for (name, telling) in [
            ("at::cuda::(anonymous namespace)::spin_kernel(long)", "spin_kernel"),
            ("ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)", "ncclDevKernel_SendRecv"),
            ("void cutlass::Kernel2<cutlass_80_gemm>(Params)", "Kernel2<cutlass_80_gemm>"),
            ("void scale<float, 4>(Tile<float>*)", "scale"),
            (
                "void at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl_nocast<at::\
                 native::BinaryFunctor<float, c10::Half, at::native::MulFunctor<float> > >(int)>(int)",
                "elementwise_kernel<MulFunctor>",
            ),
            ("autograd::engine::evaluate_function: MmBackward0", "MmBackward0"),
            (
                "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__",
                "enumerate(DataLoader)",
            ),
        ] {
            assert_eq!(short(name), telling);
        }
    }

    #[test]
    fn other_names_are_kept_or_lose_their_middle() {
        for name in ["aten::mm", "<string>(1)", "Memcpy HtoD (Pinned -> Device)", "void ", "f(x)"] {
            assert_eq!(short(name), name);
        }
        let frame = short(&format!("{}train.py(88): __getitem__", "é/".repeat(50)));
        assert!(frame.ends_with("train.py(88): __getitem__") && frame.chars().count() == LIMIT);
    }
}
