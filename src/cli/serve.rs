//! `--open`: handing one trace to Perfetto's UI, which fetches it from loopback.

use std::error::Error;
use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use swimlane_clock::Span;
use tiny_http::{Header, Method, Request, Response, ResponseBox, Server};

use super::console::tell_lines;
use crate::failure::Failure;

const UI: &str = "https://ui.perfetto.dev";
/// The only loopback port that the UI's security policy lets it fetch from.
const PORT: u16 = 9001;
/// Time enough to set up a tunnel, yet a forgotten `--open` does not hold a CI job for ever.
const PATIENCE: Duration = Duration::from_secs(600);

/// Serves `trace` until it has been fetched once, with `view` on screen. Perfetto ignores a view
/// that leaves the trace.
pub(super) fn open(trace: &Path, view: Option<Span<i64>>) -> Result<(), Failure> {
    let fail = |cause: String| Failure::Serve { path: trace.to_owned(), cause };
    let server = listen(PORT).map_err(|error| {
        fail(format!(
            "port {PORT} is not free ({error}); a trace_processor or another `--open` may hold it"
        ))
    })?;
    let route = route(trace);
    let url = url(&route, view);
    let is_set = |name| std::env::var_os(name).is_some();
    if ["SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY"].into_iter().any(is_set) {
        let forward = format!("ssh -N -L {PORT}:127.0.0.1:{PORT} THIS_HOST");
        let steps = format!("on your own machine, run\n  {forward}\nand then open\n  {url}");
        tell_lines("open", &steps);
    } else {
        tell_lines("open", &format!("if no browser appears, open\n  {url}"));
        // The address is on screen, so a missing browser is no failure.
        let _ = open::that_detached(&url);
    }
    match serve(&server, &route, trace, PATIENCE) {
        Ok(true) => Ok(()),
        Ok(false) => {
            Err(fail(format!("nothing fetched it in {} minutes", PATIENCE.as_secs() / 60)))
        }
        Err(error) => Err(fail(error.to_string())),
    }
}

fn listen(port: u16) -> Result<Server, Box<dyn Error + Send + Sync>> {
    Server::http(SocketAddr::from((Ipv4Addr::LOCALHOST, port)))
}

/// The path to serve at. The UI shows it as the trace's name, and decodes its address once.
fn route(trace: &Path) -> String {
    let name = trace.file_name().unwrap_or_default().to_string_lossy();
    format!("/{}", name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_"))
}

fn url(route: &str, view: Option<Span<i64>>) -> String {
    let expand =
        r#"[{"id":"dev.perfetto.ExpandTracksByRegex","args":["^dispatch | dispatches$"]}]"#;
    let commands = utf8_percent_encode(expand, NON_ALPHANUMERIC);
    let view = view.map(|view| format!("&visStart={}&visEnd={}", view.start, view.end));
    format!(
        "{UI}/#!/?url=http://127.0.0.1:{PORT}{route}&startupCommands={commands}{}",
        view.unwrap_or_default()
    )
}

/// Answers requests until the trace has been sent. False if it was not within `patience`.
fn serve(server: &Server, route: &str, trace: &Path, patience: Duration) -> io::Result<bool> {
    let deadline = Instant::now() + patience;
    while let Some(request) =
        server.recv_timeout(deadline.saturating_duration_since(Instant::now()))?
    {
        let wanted = request.url() == route && is_for_loopback(&request);
        let sending = wanted && *request.method() == Method::Get;
        let response = match request.method() {
            _ if sending => {
                Response::from_file(File::open(trace)?).with_chunked_threshold(usize::MAX).boxed()
            }
            Method::Options if wanted => Response::empty(204).boxed(),
            // This also answers the UI's probe for a native trace processor.
            _ => Response::empty(404).boxed(),
        };
        if request.respond(for_the_ui(response)).is_ok() && sending {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A page that points its own name at 127.0.0.1 would otherwise be let in as same-origin.
fn is_for_loopback(request: &Request) -> bool {
    let host = request.headers().iter().find(|header| header.field.equiv("Host"));
    let name = host.and_then(|header| header.value.as_str().split(':').next());
    matches!(name, Some("127.0.0.1" | "localhost"))
}

fn for_the_ui(response: ResponseBox) -> ResponseBox {
    let headers = [
        ("Access-Control-Allow-Origin", UI),
        ("Access-Control-Allow-Private-Network", "true"),
        ("Cache-Control", "no-store"),
    ];
    let headers =
        headers.into_iter().filter_map(|(name, value)| Header::from_bytes(name, value).ok());
    headers.fold(response, Response::with_header)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpStream;

    use super::*;

    #[test]
    fn it_serves_that_one_file_once_on_loopback() {
        let folder = tempfile::tempdir().unwrap();
        let trace = folder.path().join("a b.pftrace");
        std::fs::write(&trace, "the trace").unwrap();
        std::fs::write(folder.path().join("secret"), "the secret").unwrap();
        let server = listen(0).unwrap();
        let address = server.server_addr().to_ip().unwrap();
        assert!(address.ip().is_loopback(), "{address}");
        let ask = |line: &str, host: &str| {
            let mut stream = TcpStream::connect(address).unwrap();
            write!(stream, "{line} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
            let mut answer = String::new();
            stream.read_to_string(&mut answer).unwrap();
            answer
        };
        std::thread::scope(|scope| {
            let serving = scope.spawn(|| serve(&server, &route(&trace), &trace, PATIENCE / 10));
            for line in ["POST /status", "GET /secret", "GET /", "GET /../a_b.pftrace"] {
                assert!(ask(line, "127.0.0.1").starts_with("HTTP/1.1 404"), "{line}");
            }
            assert!(ask("GET /a_b.pftrace", "example.test").starts_with("HTTP/1.1 404"));
            assert!(ask("OPTIONS /a_b.pftrace", "127.0.0.1").starts_with("HTTP/1.1 204"));
            let answer = ask("GET /a_b.pftrace", "127.0.0.1:9001");
            assert!(answer.contains("Access-Control-Allow-Origin: https://ui.perfetto.dev\r\n"));
            assert!(answer.ends_with("\r\n\r\nthe trace"), "{answer}");
            assert!(serving.join().unwrap().unwrap());
        });
    }

    #[test]
    fn the_address_opens_the_ranks_on_their_kernels() {
        let url = url("/x.pftrace", Some(Span::new(1000, 3000)));
        assert!(
            url.starts_with("https://ui.perfetto.dev/#!/?url=http://127.0.0.1:9001/x.pftrace&")
        );
        assert!(url.contains("ExpandTracksByRegex") && url.ends_with("&visStart=1000&visEnd=3000"));
    }
}
