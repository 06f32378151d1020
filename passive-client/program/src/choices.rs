//! Settings that are one of a few names.

/// A name that is none of the choices.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{given:?} is not one of {}", choices.join(", "))]
pub struct UnknownName {
    /// What was typed.
    pub given: String,
    /// What could have been typed.
    pub choices: &'static [&'static str],
}

/// An enum whose variants have fixed names, on the command line and in records. The first is the
/// default.
#[macro_export]
macro_rules! named_choices {
    ($(#[$doc:meta])* $kind:ident { $($(#[$about:meta])* $variant:ident = $name:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $kind {
            #[default]
            $($(#[$about])* #[serde(rename = $name)] $variant,)+
        }

        impl $kind {
            /// The name of each choice.
            pub const NAMES: &[&str] = &[$($name),+];
        }

        impl std::fmt::Display for $kind {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $name,)+ })
            }
        }

        impl std::str::FromStr for $kind {
            type Err = $crate::UnknownName;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text {
                    $($name => Ok(Self::$variant),)+
                    _ => Err(Self::Err { given: text.to_owned(), choices: Self::NAMES }),
                }
            }
        }
    };
}
