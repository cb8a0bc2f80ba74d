//! The Model Context Protocol server: the store's verbs as tools, over standard input and output.

mod arguments;
mod paging;
mod tools;

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use whilom::{Cancel, Database, Error, ErrorCode, Options};

use crate::failure::Done;
use tools::Tool;

/// How long cancelled calls get to wind down once the client has gone.
const PARTING_TIME: Duration = Duration::from_secs(2);

/// What a client may do to the store.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    /// Any write that weakens no constraint.
    Write,
    Admin,
}

/// What every call shares.
pub struct Store {
    pub db: Database,
    pub access: Access,
    /// The most threads, time and memory that a call may ask for.
    pub limits: Options,
}

struct Server(Arc<Store>);

/// Serves one client until it closes standard input.
pub fn serve(store: Store) -> Done {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        match Server(Arc::new(store)).serve(rmcp::transport::stdio()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.to_string()),
        }
    });
    runtime.shutdown_timeout(PARTING_TIME);
    served.map_err(|cause| Error::new(ErrorCode::Io, format!("the MCP connection failed: {cause}")).into())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("whilom", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("guide/server.md"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(Tool::offered(self.0.access).map(|tool| tool.describe(&self.0)).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (store, running) = (self.0.clone(), CancelOnDrop::default());
        let (arguments, cancel) = (request.arguments.unwrap_or_default(), running.0.clone());
        let mut call = tokio::task::spawn_blocking(move || tools::call(&store, &request.name, &arguments, cancel));
        let result = match context.ct.run_until_cancelled(&mut call).await {
            Some(result) => result,
            None => {
                // The call itself says whether that came before its commit.
                drop(running);
                call.await
            }
        };
        result.map(Into::into).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

/// Stops a call that nobody waits for any longer.
#[derive(Default)]
struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
