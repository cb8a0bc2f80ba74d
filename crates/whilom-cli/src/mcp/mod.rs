//! The Model Context Protocol server: the store's verbs as tools, over standard input and output.

mod arguments;
mod definitions;
mod guide;
mod numbers;
mod paging;
mod rows;
mod schema;
mod tools;
mod transport;

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use whilom::{Error, ErrorCode};
use whilom_protocol::Service;

use crate::failure::Done;
use crate::server::{self, CancelOnDrop, Turns};
use definitions::Tool;
use transport::{Stdio, Verbatim};

struct Server {
    service: Arc<Service>,
    tools: Vec<&'static Tool>,
    turns: Turns,
}

/// Serves one client until it closes standard input.
pub fn serve(service: Service, has_graph_query: bool) -> Done {
    let offered = Tool::offered(service.access, has_graph_query).collect();
    let served = server::run(async {
        let server = Server { service: Arc::new(tools::for_models(service)), tools: offered, turns: Turns::new() };
        match server.serve(Stdio::new()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.to_string()),
        }
    })?;
    served.map_err(|cause| Error::new(ErrorCode::Io, format!("the MCP connection failed: {cause}")).into())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("whilom", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("descriptions/server.md"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.tools.iter().map(|tool| tool.describe(self.service.access));
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let cancelled = || Err(Error::new(ErrorCode::Cancelled, "the call was cancelled"));
        let turn = match context.ct.run_until_cancelled(self.turns.take()).await.unwrap_or_else(cancelled) {
            Ok(turn) => turn,
            Err(error) => return Ok(tools::failure(error).into()),
        };
        let (service, offered, running) = (self.service.clone(), self.tools.clone(), CancelOnDrop::default());
        let (written, cancel) = (context.extensions.remove::<Verbatim>().unwrap_or_default(), running.0.clone());
        let mut call = tokio::task::spawn_blocking(move || {
            let _until_return = turn;
            tools::call(&service, &offered, &request.name, written.arguments.as_deref(), cancel)
        });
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
