//! Models in folders, and one by name.
#![cfg(feature = "onnx")]

use std::path::Path;

use whilom_embed::Model;

const TINY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tiny");

/// The tiny model, with some files changed. One with no text is left out.
fn tiny_with(changes: &[(&str, &str)]) -> whilom_core::Result<Model> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("1_Pooling")).unwrap();
    for name in ["model.onnx", "tokenizer.json"] {
        std::fs::copy(Path::new(TINY).join(name), folder.path().join(name)).unwrap();
    }
    for (name, text) in changes {
        let path = folder.path().join(name);
        if text.is_empty() { std::fs::remove_file(path) } else { std::fs::write(path, text) }.unwrap();
    }
    Model::load(folder.path())
}

#[test]
fn a_text_is_pooled_and_cut_as_the_settings_say() {
    let (long, mut fingerprints) = ("é".repeat(1 << 20), Vec::new());
    for (changes, expected) in [
        (&[][..], [0.5, 0.25, 0.25, 0.0]),
        (&[("1_Pooling/config.json", r#"{"pooling_mode_cls_token": true}"#)], [0.0, 1.0, 0.0, 0.0]),
        (&[("1_Pooling/config.json", r#"{"pooling_mode": "lasttoken"}"#)], [0.0, 0.0, 1.0, 0.0]),
        (&[("sentence_bert_config.json", r#"{"max_seq_length": 2}"#)], [0.5, 0.5, 0.0, 0.0]),
    ] {
        let model = tiny_with(changes).unwrap();
        assert_eq!(model.embed(&["", "Car dog puppy job", &long], 2).unwrap(), [[0.0; 4], expected, [0.0; 4]]);
        assert!(!fingerprints.contains(&model.fingerprint()));
        fingerprints.push(model.fingerprint());
    }
    assert_eq!(Model::load(TINY.as_ref()).unwrap().fingerprint(), fingerprints[0]);
}

#[test]
fn a_folder_that_has_no_model_is_refused() {
    for (change, cause) in [
        (("model.onnx", ""), "it has no onnx/model.onnx or model.onnx"),
        (("model.onnx", "version https://git-lfs"), "its ONNX file cannot be used"),
        (("tokenizer.json", ""), "it has no tokenizer.json"),
        (("tokenizer.json", "{}"), "tokenizer.json: "),
        (("1_Pooling/config.json", r#"{"pooling_mode_max_tokens": true}"#), "asks for pooling_mode_max_tokens"),
        (("sentence_bert_config.json", "{"), "sentence_bert_config.json: "),
    ] {
        let message = tiny_with(&[change]).err().unwrap().message.clone();
        assert!(message.contains(cause), "{message}");
    }
    for source in ["", "nowhere", "./no/where", "../where", "no/such/folder", "Cargo.toml", "src/lib.rs", "a/b@.."] {
        assert!(
            Model::load(source.as_ref()).err().unwrap().message.contains("neither a folder nor a name"),
            "{source}"
        );
    }
}

/// The numbers are the first of the mean of the tokens' vectors, from ONNX Runtime and Python's `tokenizers`.
#[test]
#[ignore = "downloads a model"]
fn minilm_gives_what_onnx_runtime_gives() {
    let model = Model::load("Xenova/all-MiniLM-L6-v2".as_ref()).unwrap();
    let found = model.embed(&["We adopted a puppy.", "Café in 東京, naïve!"], 2).unwrap();
    let expected = [[-0.72125, 0.1174, 0.39266, 0.59085], [0.61435, 0.07365, 0.33454, 0.04494]];
    for (found, expected) in found.iter().zip(expected) {
        assert!(found.len() == 384 && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{found:?}");
    }
}
