//! Running the ONNX network, and pooling its tokens' vectors into one.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use rten::{ModelOptions, NodeId, RunOptions, ThreadPool, Value, op_registry};
use whilom_core::{Error, Result, parallel};

use crate::unusable;

/// How the vectors of a text's tokens become one. The numbers are part of a model's fingerprint.
#[derive(Clone, Copy)]
pub enum Pooling {
    Mean = 0,
    First = 1,
    Last = 2,
}

/// What a network may ask to know of each token.
#[derive(Clone, Copy)]
enum Input {
    Id,
    /// Whether it is more than padding, which it always is.
    Mask,
    /// Which text of a pair it is in, which is always the first.
    Segment,
    Position,
}

pub struct Network {
    model: rten::Model,
    inputs: Vec<(NodeId, Input)>,
    output: NodeId,
    pooling: Pooling,
}

impl Network {
    pub fn load(path: &Path, pooling: Pooling) -> Result<Self> {
        // Those of text encoders, quantised or not. The linker drops the ones for pictures and sound.
        #[rustfmt::skip]
        let operators = op_registry!(
            Abs, Add, And, Cast, CastLike, Clip, Concat, ConstantOfShape, Cos, CumSum, DequantizeLinear, Div,
            DynamicQuantizeLinear, Einsum, Equal, Erf, Exp, Expand, Flatten, Floor, Gather, GatherElements, GatherND,
            Gelu, Gemm, Greater, GreaterOrEqual, Identity, If, IsNaN, LayerNormalization, Less, LessOrEqual, Log,
            LpNormalization, MatMul, MatMulInteger, Max, Min, Mul, Neg, Not, Or, Pow, QuantizeLinear, Range, Reciprocal,
            ReduceMax, ReduceMean, ReduceSum, Relu, Reshape, RotaryEmbedding, Shape, Sigmoid, Sin, Slice, Softmax, Split,
            Sqrt, Squeeze, Sub, Tanh, Tile, Transpose, Trilu, Unsqueeze, Where
        );
        let (mut options, may_prepare) = (ModelOptions::with_ops(operators), has_shared_threads());
        let model = options.enable_optimization(may_prepare).prepack_weights(may_prepare).load_file(path);
        let model = model.map_err(|error| unusable(format!("its ONNX file cannot be used: {error}")))?;
        let input = |&node: &NodeId| match model.node_info(node).and_then(|info| info.name()).unwrap_or_default() {
            "input_ids" => Ok((node, Input::Id)),
            "attention_mask" => Ok((node, Input::Mask)),
            "token_type_ids" => Ok((node, Input::Segment)),
            "position_ids" => Ok((node, Input::Position)),
            other => Err(unusable(format!("it takes `{other}`, so it is not a model of sentence embeddings"))),
        };
        let inputs = model.input_ids().iter().map(input).collect::<Result<_>>()?;
        let outputs = ["sentence_embedding", "last_hidden_state", "token_embeddings"];
        let output = outputs.iter().find_map(|name| model.find_node(name)).ok_or_else(|| {
            unusable(format!("it gives none of {}, so it is not a model of sentence embeddings", outputs.join(", ")))
        })?;
        Ok(Self { model, inputs, output, pooling })
    }

    /// The vector of each sequence of tokens.
    pub fn run_each(&self, texts: &[Vec<i32>], threads: usize) -> Result<Vec<Vec<f32>>> {
        // A pool that outlived the call would have no threads in the child of a `fork`.
        let pool = Arc::new(ThreadPool::with_num_threads(threads.max(1)));
        parallel::map(threads, texts.iter().collect(), |ids| self.run(ids, &pool))
    }

    fn run(&self, ids: &[i32], pool: &Arc<ThreadPool>) -> Result<Vec<f32>> {
        // A tokenizer that adds no marks of its own makes nothing of an empty text, and a network needs a token.
        let ids = if ids.is_empty() { &[0] } else { ids };
        let input = |&(node, input): &(NodeId, Input)| {
            let numbers = match input {
                Input::Id => ids.to_vec(),
                Input::Mask => vec![1; ids.len()],
                Input::Segment => vec![0; ids.len()],
                Input::Position => (0..ids.len() as i32).collect(),
            };
            Ok((node, Value::from_shape([1, ids.len()], numbers).map_err(failure)?.into()))
        };
        let inputs = self.inputs.iter().map(input).collect::<Result<_>>()?;
        let options = RunOptions::default().with_thread_pool(Some(pool.clone()));
        let output = self.model.run(inputs, &[self.output], Some(options)).map_err(failure)?.remove(0);
        if let Ok(([1, _], pooled)) = output.clone().into_shape_vec::<f32, 2>() {
            return Ok(pooled);
        }
        let ([_, _, width], tokens) = output.into_shape_vec::<f32, 3>().map_err(failure)?;
        Ok(self.pooling.apply(&tokens, width))
    }
}

impl Pooling {
    /// `tokens` has `width` numbers for each token.
    fn apply(self, tokens: &[f32], width: usize) -> Vec<f32> {
        let mut vectors = tokens.chunks_exact(width.max(1));
        match self {
            Self::First => vectors.next().unwrap_or_default().to_vec(),
            Self::Last => vectors.next_back().unwrap_or_default().to_vec(),
            Self::Mean => {
                let (mut mean, count) = (vec![0.0; width], vectors.len() as f32);
                vectors.for_each(|vector| mean.iter_mut().zip(vector).for_each(|(sum, number)| *sum += number / count));
                mean
            }
        }
    }
}

/// `rten` prepares a network on threads that it starts once. A child of `fork` lacks them, and would wait for ever.
fn has_shared_threads() -> bool {
    static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
    *FIRST_PROCESS.get_or_init(std::process::id) == std::process::id()
}

fn failure(error: impl std::fmt::Display) -> Error {
    unusable(format!("the model failed: {error}"))
}
