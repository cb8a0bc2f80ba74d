//! `--model` and `index`, with a tiny model that knows a few words of four topics.

use crate::{Folder, repository};

fn tiny(file: &str) -> Vec<u8> {
    std::fs::read(repository().join("crates/whilom-embed/tests/tiny").join(file)).unwrap()
}

fn with_tiny_model() -> Folder {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("tiny")).unwrap();
    ["model.onnx", "tokenizer.json"].iter().for_each(|file| folder.write(&format!("tiny/{file}"), tiny(file)));
    folder
}

#[test]
fn the_commands_that_search_or_write_take_a_model() {
    let folder = with_tiny_model();
    folder.write("note.csv", "text\nHe drives a sedan\n");
    folder.run(0, r#"exec db --model tiny -e 'note("She has a beagle").'"#);
    folder.run(0, "import db note.csv --model tiny");
    folder.run(0, r#"exec db -e 'note("Two espresso, please").'"#);
    assert!(folder.run(0, "verify db").out.ends_with("0 beliefs, 2 embeddings\n"));
    assert_eq!(folder.run(0, "index db --model tiny").out, "added 1 embedding; the store has 3 texts\n");
    assert_eq!(folder.json(0, "index db --model tiny"), [serde_json::json!({"texts": 3, "added": 0})]);

    let goal = "'search(dog, _S, _), note(Text) as _S'";
    for command in ["query db", "history db", "diff db --since 0", "watch db --since 0 --until 1", "exec db -e"] {
        let goal = if command.starts_with("exec") { format!("'?- '{goal}.") } else { goal.into() };
        let (with, without) = (format!("{command} {goal} --model tiny"), format!("{command} {goal}"));
        assert!(
            folder.run(0, &with).out.contains("beagle") && !folder.run(0, &without).out.contains("beagle"),
            "{with}"
        );
    }
    assert!(folder.run(0, "recall db dog --limit 1 --model tiny").out.contains("beagle"));
    let script = "run -e 'note(beagle). note(sedan). ?- search(dog, _S, _), note(Text) as _S.'";
    assert!(folder.run(0, &format!("{script} --model tiny")).out.contains("beagle"));
    assert!(!folder.run(0, script).out.contains("beagle"));
    let said = folder.pipe("?- search(coffee, _S, _), note(Text) as _S.\n", 0, "shell db --model tiny").out;
    assert!(said.contains("espresso") && !said.contains("beagle"), "{said}");
}

#[test]
fn a_model_that_cannot_be_loaded_creates_no_store() {
    let folder = Folder::new();
    for command in ["exec db -e 'p(a).'", "shell db", "mcp db", "serve db --write"] {
        assert!(folder.run(1, &format!("{command} --model nowhere")).err.contains("cannot load the model nowhere"));
        assert!(!folder.path("db").exists());
    }
    folder.run(2, "index db");
}

#[cfg(feature = "hub")]
mod hub {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::sync::mpsc::{Receiver, channel};

    use super::*;

    /// Serves the tiny model as `acme/tiny` to the holder of the token `key`. Returns its address and each request.
    fn start_hub() -> (String, Receiver<String>) {
        let (listener, (log, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let address = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
                let request = Vec::from_iter(lines).join("\n");
                let asks_for = |file: &&str| request.contains(&format!(" /acme/tiny/resolve/main/{file} "));
                let (status, file) = match ["tokenizer.json", "model.onnx"].into_iter().find(asks_for) {
                    _ if !request.contains("Bearer key") => (401, None),
                    file => (file.map_or(404, |_| 200), file),
                };
                let (body, commit) = (file.map(tiny).unwrap_or_default(), "1".repeat(40));
                let head = format!(
                    "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {0}\r\netag: \"{0}\"\r\n\
                     x-repo-commit: {commit}\r\n\r\n",
                    body.len()
                );
                let body = if request.starts_with("GET") { &body[..] } else { &[] };
                log.send(request).unwrap();
                stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
            }
        });
        (address, requests)
    }

    #[test]
    fn a_named_model_is_downloaded_once_into_the_usual_cache() {
        let (folder, (address, requests)) = (with_tiny_model(), start_hub());
        folder.run(0, "exec db --model tiny -e 'note(beagle).'");
        let index = |name: &str, variables: &[(&str, &str)]| {
            let mut command = assert_cmd::Command::new(crate::WHILOM);
            for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("HF_") || name.starts_with("HUGG")) {
                command.env_remove(name);
            }
            command.envs([("HF_ENDPOINT", &*address), ("HF_HOME", "home"), ("NO_PROXY", "*")]).envs(variables.to_vec());
            let output = command.current_dir(folder.path(".")).args(["index", "db", "--model", name]).output().unwrap();
            (String::from_utf8([output.stdout, output.stderr].concat()).unwrap(), requests.try_iter().count() > 0)
        };
        // It takes connections, and answers none.
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let silent_address = format!("http://{}", silent.local_addr().unwrap());
        let (key, offline, done) = (("HF_TOKEN", "key"), ("HF_HUB_OFFLINE", "1"), "added 0 embeddings");
        let etag = "HF_HUB_ETAG_TIMEOUT";
        for (name, variables, expected, asks) in [
            ("acme/tiny", &[key, offline][..], "HF_HUB_OFFLINE is set", false),
            ("acme/tiny", &[], "set HF_TOKEN", true),
            ("acme/other", &[key], "the hub has no such model", true),
            ("acme/tiny", &[("HF_ENDPOINT", &silent_address), (etag, "0.1")], "raise HF_HUB_ETAG_TIMEOUT", false),
            ("acme/tiny", &[key, ("HF_HUB_DOWNLOAD_TIMEOUT", "soon")], "set it to a number of seconds", true),
            ("acme/tiny", &[key, (etag, "1e300")], done, true),
            ("acme/tiny", &[], done, false),
            ("acme/tiny@1111111111111111111111111111111111111111", &[offline], done, false),
            ("acme/tiny", &[offline, ("HF_HOME", "elsewhere"), ("HF_HUB_CACHE", "home/hub")], done, false),
        ] {
            let (said, has_asked) = index(name, variables);
            assert!(said.contains(expected) && has_asked == asks, "{name} with {variables:?}: {said}");
        }
        let permissions = |file: &str| folder.path(file).metadata().unwrap().permissions();
        assert_eq!(permissions("home/hub/models--acme--tiny/refs/main"), permissions("tiny/model.onnx"));
    }
}
