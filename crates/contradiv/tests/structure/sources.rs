//! What each file of a crate imports, defines, implements and says, apart from its tests.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use proc_macro2::{TokenStream, TokenTree};
use syn::{
    Attribute, ImplItem, Item, Lit, Meta, Token, Type, TypeParamBound, UseTree, Visibility,
    punctuated::Punctuated,
    visit::{self, Visit},
};
use walkdir::WalkDir;

pub(crate) struct Sources {
    /// By their paths under `src`, without the extension, as in `task/sample/mod`.
    pub(crate) files: BTreeMap<String, File>,
}

#[derive(Default)]
pub(crate) struct File {
    /// The other files that it names, in a `use` or in any other path.
    pub(crate) imports: BTreeSet<String>,
    pub(crate) types: BTreeSet<String>,
    pub(crate) impls: Vec<InherentImpl>,
    /// Its string literals, apart from those of its documentation.
    pub(crate) strings: Vec<String>,
}

pub(crate) struct InherentImpl {
    pub(crate) type_name: String,
    pub(crate) is_all_public: bool,
}

/// The names in a path, as in `["task", "sample"]`.
type Segments = Vec<String>;

impl Sources {
    pub(crate) fn read(folder: &Path) -> Self {
        let paths = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
        Self::parse(paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(|path| {
            let name = path.strip_prefix(folder).unwrap().with_extension("");
            (name.to_str().unwrap().replace('\\', "/"), fs::read_to_string(&path).unwrap())
        }))
    }

    /// From each file's name and text.
    pub(crate) fn parse(texts: impl IntoIterator<Item = (impl Into<String>, impl AsRef<str>)>) -> Self {
        let mut scans = BTreeMap::new();
        for (name, text) in texts {
            let name: String = name.into();
            let mut scan = Scan { module: module_of(&name), ..Scan::default() };
            scan.visit_file(&syn::parse_file(text.as_ref()).unwrap_or_else(|error| panic!("{name}: {error}")));
            scans.insert(name, scan);
        }
        let test_modules: Vec<Segments> = scans.values().flat_map(|scan| scan.test_modules.clone()).collect();
        scans.retain(|_, scan| !test_modules.iter().any(|tests| scan.module.starts_with(tests)));

        let names: BTreeMap<Segments, String> = scans.keys().map(|name| (module_of(name), name.clone())).collect();
        let file_of = |path: Segments| (0..=path.len()).rev().find_map(|length| names.get(&path[..length]));
        let files = scans.into_iter().map(|(name, scan)| {
            let paths = scan.paths.iter().filter_map(|(module, path)| scan.resolve(module, path));
            let imports = paths.filter_map(file_of).filter(|&other| *other != name).cloned().collect();
            (name, File { imports, ..scan.file })
        });
        Self { files: files.collect() }
    }
}

fn module_of(file: &str) -> Segments {
    let mut module: Segments = file.split('/').map(String::from).collect();
    module.pop_if(|last| last == "mod" || file == "lib");
    module
}

/// One pass over a file's syntax.
#[derive(Default)]
struct Scan {
    file: File,
    /// The module that the pass is in.
    module: Segments,
    /// Each path as it is written, after the module that it is written in.
    paths: Vec<(Segments, Segments)>,
    /// The names that a `mod` or `use` brings into scope, each with its path from the crate's root.
    scope: BTreeMap<String, Segments>,
    test_modules: Vec<Segments>,
}

impl Scan {
    /// The path from the crate's root. There is none if it starts in another crate, or at a local name.
    fn resolve(&self, module: &[String], path: &[String]) -> Option<Segments> {
        let (mut resolved, rest) = match path[0].as_str() {
            "crate" => (Vec::new(), &path[1..]),
            "self" | "super" => (module.to_vec(), path),
            name => (self.scope.get(name)?.clone(), &path[1..]),
        };
        for segment in rest {
            match segment.as_str() {
                "self" => {}
                "super" => drop(resolved.pop()),
                _ => resolved.push(segment.clone()),
            }
        }
        Some(resolved)
    }

    fn child(&self, name: &syn::Ident) -> Segments {
        [&self.module[..], &[name.to_string()]].concat()
    }

    fn add_use(&mut self, mut path: Segments, tree: &UseTree) {
        let (last, alias) = match tree {
            UseTree::Path(inner) => return self.add_use([path, vec![inner.ident.to_string()]].concat(), &inner.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree)),
            UseTree::Glob(_) => return self.paths.push((self.module.clone(), path)),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        path.extend((last != "self").then(|| last.to_string()));
        if let Some(resolved) = self.resolve(&self.module, &path) {
            // A function may share the name of the module that it is in, and only the module can start a path.
            self.scope.entry(alias.unwrap_or_else(|| path[path.len() - 1].clone())).or_insert(resolved);
        }
        self.paths.push((self.module.clone(), path));
    }

    /// A name that stands alone is a variable or has been imported, so only longer paths count.
    fn add_path(&mut self, path: Segments) {
        if path.len() > 1 {
            self.paths.push((self.module.clone(), path));
        }
    }

    /// A macro's input has no fixed grammar, so its paths, types and strings are picked from the tokens.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Segments::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => colons += 1,
                TokenTree::Ident(name) => {
                    if path == ["struct"] || path == ["enum"] {
                        self.file.types.insert(name.to_string());
                    }
                    if std::mem::take(&mut colons) != 2 {
                        self.add_path(std::mem::take(&mut path));
                    }
                    path.push(name.to_string());
                }
                TokenTree::Group(group) if group.stream().to_string().starts_with("doc =") => {}
                TokenTree::Group(group) => {
                    self.add_path(std::mem::take(&mut path));
                    self.add_tokens(group.stream());
                }
                TokenTree::Literal(literal) => {
                    self.visit_lit(&Lit::new(literal));
                    self.add_path(std::mem::take(&mut path));
                }
                TokenTree::Punct(_) => self.add_path(std::mem::take(&mut path)),
            }
        }
        self.add_path(path);
    }
}

impl Visit<'_> for Scan {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, type_name) = match item {
            Item::Enum(item) => (&item.attrs[..], Some(&item.ident)),
            Item::Struct(item) => (&item.attrs[..], Some(&item.ident)),
            Item::Trait(item) => (&item.attrs[..], Some(&item.ident)),
            Item::Const(item) => (&item.attrs[..], None),
            Item::Fn(item) => (&item.attrs[..], None),
            Item::Impl(item) => (&item.attrs[..], None),
            Item::Mod(item) => (&item.attrs[..], None),
            Item::Use(item) => (&item.attrs[..], None),
            _ => (&[][..], None),
        };
        if !is_for_tests(attributes) {
            self.file.types.extend(type_name.map(ToString::to_string));
            visit::visit_item(self, item);
        } else if let Item::Mod(module) = item {
            self.test_modules.push(self.child(&module.ident));
        }
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_for_tests(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        self.module = self.child(&module.ident);
        self.scope.insert(module.ident.to_string(), self.module.clone());
        visit::visit_item_mod(self, module);
        self.module.pop();
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        if block.trait_.is_none() {
            let is_public =
                |item: &ImplItem| matches!(item, ImplItem::Fn(method) if matches!(method.vis, Visibility::Public(_)));
            let is_all_public = block.items.iter().all(is_public);
            self.file.impls.push(InherentImpl { type_name: name_of(&block.self_ty), is_all_public });
        }
        visit::visit_item_impl(self, block);
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add_path(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.add_tokens(call.tokens.clone());
        visit::visit_macro(self, call);
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        if !attribute.path().is_ident("doc") {
            visit::visit_attribute(self, attribute);
        }
    }

    fn visit_lit_str(&mut self, text: &syn::LitStr) {
        self.file.strings.push(text.value());
    }

    /// The path in `pub(in crate::io)` imports nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}
}

/// Whether there is a `#[cfg(test)]`, or a `#[cfg(all(test, ...))]`.
fn is_for_tests(attributes: &[Attribute]) -> bool {
    fn needs_test(condition: &Meta) -> bool {
        match condition {
            Meta::List(list) if list.path.is_ident("cfg") || list.path.is_ident("all") => {
                list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).unwrap().iter().any(needs_test)
            }
            other => other.path().is_ident("test"),
        }
    }
    attributes.iter().any(|attribute| needs_test(&attribute.meta))
}

/// The type or trait that an inherent `impl` is for.
fn name_of(self_type: &Type) -> String {
    let path = match self_type {
        Type::Path(named) => Some(&named.path),
        Type::TraitObject(object) => object.bounds.iter().find_map(|bound| match bound {
            TypeParamBound::Trait(bound) => Some(&bound.path),
            _ => None,
        }),
        _ => None,
    };
    path.and_then(|path| path.segments.last()).expect("it is for a named type or trait").ident.to_string()
}
