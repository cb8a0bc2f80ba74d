//! How a group of options or a request is declared, and how it is read from a JSON object.

use serde::de::DeserializeOwned;
use whilom::output::Json;
use whilom::{Error, ErrorCode, ImportOptions, Options, Result};
use whilom_core::Message;

use crate::words::Word;

/// The arguments of a call, by name.
pub type Object = serde_json::Map<String, Json>;

/// What arguments come to, in the form that the library takes.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// How to run the call.
    pub options: Options,
    /// How to read its data files.
    pub import: ImportOptions,
}

/// A group of options, or a request.
pub trait Arguments {
    /// The names of its arguments, those of the groups in it too.
    fn names() -> Vec<&'static str>;

    /// Whether one of them has this name.
    fn takes(name: &str) -> bool;

    /// Moves the options that were given into `settings`. What no setting stands for, such as a goal's text, stays.
    fn apply(&mut self, settings: &mut Settings) -> Result<()>;

    /// Reads an object whose keys are all among its names.
    fn read(object: &Object) -> Result<Self>
    where
        Self: DeserializeOwned + Default,
    {
        // Most goals from Python have no options, and take only microseconds.
        if object.is_empty() {
            return Ok(Self::default());
        }
        Self::deserialize(object).map_err(|error| {
            // serde cannot say which key of a flattened struct was wrong, so each is tried alone.
            let is_wrong = |(name, json): &(&String, &Json)| {
                Self::deserialize(&Object::from_iter([((*name).clone(), (*json).clone())])).is_err()
            };
            let name = object.iter().find(is_wrong).map(|(name, _)| name.clone()).unwrap_or_default();
            refuse(format!("`{name}`: {error}"))
        })
    }
}

impl<A: Arguments, B: Arguments> Arguments for (A, B) {
    fn names() -> Vec<&'static str> {
        [A::names(), B::names()].concat()
    }

    fn takes(name: &str) -> bool {
        A::takes(name) || B::takes(name)
    }

    fn apply(&mut self, settings: &mut Settings) -> Result<()> {
        self.0.apply(settings)?;
        self.1.apply(settings)
    }
}

pub(crate) fn refuse(message: impl Into<Message>) -> Error {
    Error::new(ErrorCode::Input, message)
}

/// An argument that can take the place of a setting of type `T`.
pub(crate) trait Sets<T> {
    /// Does nothing unless the argument was given.
    fn set(&mut self, setting: &mut T);
}

impl<W: Word, T: From<W::Meaning>> Sets<T> for Option<W> {
    fn set(&mut self, setting: &mut T) {
        if let Some(word) = self.take() {
            *setting = word.meaning().into();
        }
    }
}

impl Sets<bool> for bool {
    fn set(&mut self, setting: &mut bool) {
        *setting |= *self;
    }
}

impl Sets<Vec<String>> for Vec<String> {
    fn set(&mut self, setting: &mut Self) {
        setting.append(self);
    }
}

impl<K: From<String>, V, T: Extend<(K, V)> + IntoIterator<Item = (K, V)>> Sets<T> for Vec<(String, V)> {
    fn set(&mut self, setting: &mut T) {
        setting.extend(self.drain(..).map(|(name, value)| (name.into(), value)));
    }
}

/// Declares a struct of arguments with serde and schemars, and with clap if it starts with `flags`.
///
/// A field's doc comment is its help on every surface. `=> options.limit` names the setting that it sets, and
/// `..name: Group` takes in all of another group. `=> method;` after the braces names a method that does what no single field can.
macro_rules! arguments {
    (flags $($rest:tt)*) => { $crate::arguments::arguments! { @ (feature = "clap") $($rest)* } };
    (@ $is_flags:tt $(
        $(#[doc = $about:literal])*
        $(#[command $command:tt])?
        $name:ident {
            $(
                $(#[doc = $help:literal])*
                $(#[arg $arg:tt])?
                $(#[serde $serde:tt])?
                $(#[schemars $schemars:tt])?
                $field:ident: $kind:ty $(=> $($setting:ident).+)?,
            )*
            $(..$group:ident: $group_kind:ty,)*
        } $(=> $method:ident;)?
    )*) => {$(
        $(#[doc = $about])*
        #[derive(Clone, Debug, Default, serde::Deserialize)]
        #[serde(default)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[cfg_attr(all $is_flags, derive(clap::Args), group(skip) $(, command $command)?)]
        pub struct $name {
            $(
                $(#[doc = $help])*
                #[cfg_attr(all $is_flags, arg(long) $(, arg $arg)?)]
                $(#[serde $serde])?
                $(#[cfg_attr(feature = "schema", schemars $schemars)])?
                pub $field: $kind,
            )*
            $(
                #[serde(flatten)]
                #[cfg_attr(all $is_flags, command(flatten))]
                #[allow(missing_docs)]
                pub $group: $group_kind,
            )*
        }

        impl $crate::Arguments for $name {
            fn names() -> Vec<&'static str> {
                [vec![$(stringify!($field)),*] $(, <$group_kind>::names())*].concat()
            }

            fn takes(name: &str) -> bool {
                $(name == stringify!($field) ||)* $(<$group_kind>::takes(name) ||)* false
            }

            #[allow(unused_variables, reason = "a request may have no setting of its own")]
            fn apply(&mut self, settings: &mut $crate::Settings) -> whilom::Result<()> {
                $($($crate::arguments::Sets::set(&mut self.$field, &mut settings.$($setting).+);)?)*
                $(self.$group.apply(settings)?;)*
                $(self.$method(settings)?;)?
                Ok(())
            }
        }
    )*};
    ($($rest:tt)*) => { $crate::arguments::arguments! { @ (any()) $($rest)* } };
}
pub(crate) use arguments;
