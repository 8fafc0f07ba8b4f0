//! The command lines of each family of C compilers.
//!
//! Microsoft's options are spelled with `-`, since `clang-cl` elsewhere would take `/` for the start of a path.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::compiler::{Compiler, Family};
use super::interpreter::Abi;
use crate::driver::os;
use crate::driver::paths::files;

/// Windows limits a command to 32,767 characters, and the others to a few times that.
const LONGEST_LIST_OF_OBJECTS: usize = 20_000;

#[derive(Hash)]
pub struct Flags {
    pub compile: Vec<OsString>,
    /// For the step that compiles one last C file and links.
    pub link: Vec<OsString>,
    /// For the linker itself, after the objects.
    pub libraries: Vec<OsString>,
}

impl Flags {
    /// For a shared library that does not call Python.
    pub fn for_library(compiler: &Compiler) -> Self {
        let platform = compiler.platform();
        let (mut compile, mut link, mut libraries) = (vec!["-O2"], Vec::new(), Vec::new());
        if compiler.family == Family::Microsoft {
            let both = ["-nologo", "-MD", "-utf-8", "-std:c11", "-fp:precise", "-bigobj", "-Gy", "-Brepro"];
            compile.extend(both);
            link.extend(both.into_iter().chain(["-LD"]));
            libraries.extend(["-OPT:REF", "-OPT:NOICF", "-INCREMENTAL:NO", "-Brepro"]);
        } else if platform.is_windows() {
            link.extend(["-shared", "-static", "-Wl,--no-insert-timestamp,--disable-auto-image-base"]);
        } else {
            compile.push("-fPIC");
            link.push("-fPIC");
            libraries.push("-lm");
            if platform.is_macos() {
                link.extend(["-bundle", "-undefined", "dynamic_lookup", "-Wl,-dead_strip"]);
            } else {
                link.push("-shared");
            }
        }
        if compiler.family == Family::Gnu && !platform.is_windows() {
            // With a section for each function, the linker drops the parts of the runtime that go unused.
            compile.extend(["-fvisibility=hidden", "-ffunction-sections", "-fdata-sections"]);
            if compiler.defines("__ELF__") {
                compile.push("-fno-plt");
                link.push("-Wl,--gc-sections");
            }
            // gcc's record of where each token of a macro came from serves only its messages, and takes time.
            if compiler.defines("__GNUC__") && !compiler.defines("__clang__") {
                compile.push("-ftrack-macro-expansion=0");
            }
        }
        let owned = |flags: Vec<&str>| flags.into_iter().map(OsString::from).collect();
        Flags { compile: owned(compile), link: owned(link), libraries: owned(libraries) }
    }

    pub fn for_extension(compiler: &Compiler, abi: &Abi) -> Self {
        let mut flags = Self::for_library(compiler);
        flags.compile.push("-DOPH_KERNELS_LINKED".into());
        if !abi.is_debug {
            flags.compile.push("-DNDEBUG".into());
        }
        if compiler.platform().is_macos() {
            flags.compile.extend(abi.apple_flags.iter().map(OsString::from));
            flags.link.extend(abi.apple_flags.iter().map(OsString::from));
        }
        if compiler.platform().is_windows() {
            // Windows has one set of headers for every kind of interpreter.
            let kinds = [(abi.is_free_threaded(), "-DPy_GIL_DISABLED=1"), (abi.is_debug, "-DPy_DEBUG=1")];
            flags.compile.extend(kinds.into_iter().filter(|(applies, _)| *applies).map(|(_, it)| it.into()));
            let folder = files::folder_of(&abi.import_library);
            // Older GNU linkers misread Microsoft's import libraries, but all can link with the DLL itself.
            let dll = folder
                .with_file_name(abi.import_library.file_name().unwrap_or_default())
                .with_extension("dll");
            flags.libraries.push(match compiler.family {
                Family::Microsoft => joined("-LIBPATH:", folder),
                _ if dll.is_file() => dll.into(),
                _ => abi.import_library.clone().into(),
            });
        }
        flags.compile.extend(abi.includes.iter().flat_map(|folder| ["-I".into(), folder.into()]));
        flags
    }

    /// Starts a command that compiles `source`, with `first` before these flags.
    pub fn compile_command(
        &self,
        compiler: &Compiler,
        first: &[OsString],
        source: &Path,
        object: &Path,
    ) -> Command {
        let mut command = compiler.command();
        command.args(first).args(&self.compile).arg("-c");
        match compiler.family {
            Family::Microsoft => command.arg("-Tc").arg(source).arg(joined("-Fo", object)),
            _ => command.arg(as_operand(source)).arg("-o").arg(object),
        };
        command
    }

    /// A command that links `objects` and the C file `source` into `to`, which lies in a scratch folder.
    /// It ends with the user's flags for the compiler, and then those for the linker.
    pub fn link_command(
        &self,
        compiler: &Compiler,
        (objects, source, to): (&[PathBuf], &Path, &Path),
        (cflags, ldflags): (&[OsString], &[String]),
    ) -> Result<Command> {
        let mut objects: Vec<OsString> = objects.iter().map(|path| as_operand(path).into()).collect();
        if objects.iter().map(|path| path.len()).sum::<usize>() > LONGEST_LIST_OF_OBJECTS {
            let list = to.with_file_name("objects.txt");
            fs::write(&list, list_of_files(&objects, compiler.family))?;
            objects = vec![joined("@", list)];
        }
        let mut command = compiler.command();
        command.args(&self.link);
        if compiler.family == Family::Microsoft {
            command.arg("-Tc").arg(source).arg(joined("-Fo", source.with_extension("obj")));
            command.arg(joined("-Fe", to)).args(cflags).arg("-link").args(objects).args(&self.libraries);
        } else {
            command.args(objects).arg(source).arg("-o").arg(to).args(&self.libraries).args(cflags);
        }
        command.args(ldflags);
        Ok(command)
    }
}

/// Fewer segments make a stub a third of the size, and halve the time that loading it takes. Python's own writable
/// tables of functions leave nothing to gain by protecting a stub's few. Not every linker that `user` may choose knows these.
pub fn flags_for_stub(compiler: &Compiler, user: &[&[String]]) -> Option<OsString> {
    let mut words = user.iter().copied().flatten().chain(&compiler.words);
    let is_usual = compiler.family == Family::Gnu && !words.any(|word| word.starts_with("-fuse-ld"));
    (is_usual && compiler.defines("__linux__")).then(|| "-Wl,-z,noseparate-code,-z,norelro".into())
}

/// The text of a file that stands for these arguments.
fn list_of_files(paths: &[OsString], family: Family) -> Vec<u8> {
    let quoted = |path| os::with_slashes(Path::new(path)).replace('\\', "\\\\").replace('"', "\\\"");
    let text: String = paths.iter().map(|path| format!("\"{}\"\n", quoted(path))).collect();
    match family {
        Family::Microsoft => {
            "\u{FEFF}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
        }
        _ => text.into_bytes(),
    }
}

/// A relative path that starts with `-` or `@` would be taken for an option.
fn as_operand(path: &Path) -> PathBuf {
    if path.to_string_lossy().starts_with(['-', '@']) { Path::new(".").join(path) } else { path.into() }
}

pub fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([option.as_ref(), value.as_ref()])
}
