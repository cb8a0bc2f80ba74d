//! The explorer page, as `web/` builds it. Its files hold nothing of any store.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::response::Html;
use axum::routing::get;

macro_rules! asset {
    ($name:literal, $kind:literal) => {
        (concat!("/", $name), concat!($kind, "; charset=utf-8"), include_bytes!(concat!("../../page/", $name)))
    };
}

/// Each file's path, media type and bytes.
static ASSETS: [(&str, &str, &[u8]); 5] = [
    asset!("page.js", "text/javascript"),
    asset!("worker.js", "text/javascript"),
    asset!("page.css", "text/css"),
    asset!("icon.svg", "image/svg+xml"),
    asset!("LICENSES.txt", "text/plain"),
];

pub async fn index() -> Html<&'static str> {
    Html(include_str!("../../page/index.html"))
}

pub fn assets<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let add = |routes: Router<S>, (path, kind, bytes)| routes.route(path, get(([(CONTENT_TYPE, kind)], bytes)));
    ASSETS.into_iter().fold(Router::new(), add)
}
