#include "model/file_names.h"

#include "model/reader.h"

bool name_is_numbered(Str name, const char *prefix) {
    return str_strip_prefix(&name, prefix) && str_all_digits(name);
}

void parse_host_and_pid(Str text, FileName *name) {
    const char *joint = text.len ? memrchr(text.at, '_', text.len) : NULL;
    if (joint && parse_digits(str_between(joint + 1, text.at + text.len), &name->pid))
        name->host = str_between(text.at, joint);
}

Str file_base(Str path) {
    return without_compression(path_base(path));
}

FileName file_name_parse(Str path) {
    Str base = file_base(path);
    FileName name = {.pid = -1};
    str_strip_suffix(&base, ".tmp");
    base = without_compression(base);
    for (size_t i = 0; input_formats[i] && !name.is_data; i++)
        name.is_data = input_formats[i]->parse_name && input_formats[i]->parse_name(base, &name);
    name.stem = name.is_data ? name.stem : base;
    return name;
}
