/* The schemas describe the JSON of common/json.c. */
#include "coordinator/api/openapi.h"

#include "coordinator/api/admin.h"
#include "coordinator/api/definitions.h"

#define PACKAGE "rankwise.v1."

static json_t *refer_to_message(json_t *schemas, const ProtobufCMessageDescriptor *type);

static const char *comment_on(const char *parent, const char *name)
{
    g_autofree char *symbol = g_strconcat(parent, ".", name, NULL);
    return rw_definitions_comment(symbol);
}

static json_t *refer_to(const char *name)
{
    return json_pack("{so}", "$ref", json_sprintf("#/components/schemas/%s", name));
}

static json_t *of_type(const char *type, const char *format)
{
    return json_pack("{ss ss*}", "type", type, "format", format);
}

static json_t *describe_enum(const ProtobufCEnumDescriptor *type)
{
    json_t *names = json_array();
    for (unsigned i = 0; i < type->n_values; i++)
        json_array_append_new(names, json_string(rw_enum_name(type, type->values[i].value)));
    return json_pack("{ss so}", "type", "string", "enum", names);
}

static json_t *describe_value(json_t *schemas, const ProtobufCFieldDescriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return refer_to_message(schemas, field->descriptor);
    case PROTOBUF_C_TYPE_ENUM:
        return describe_enum(field->descriptor);
    case PROTOBUF_C_TYPE_STRING:
        return of_type("string", NULL);
    case PROTOBUF_C_TYPE_BYTES:
        return refer_to("Bytes");
    case PROTOBUF_C_TYPE_BOOL:
        return of_type("boolean", NULL);
    case PROTOBUF_C_TYPE_DOUBLE:
    case PROTOBUF_C_TYPE_FLOAT:
        return of_type("number", "double");
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_UINT64:
        return json_pack("{ss ss si}", "type", "integer", "format", "int64", "minimum", 0);
    default:
        return of_type("integer", "int64");
    }
}

/* A message or a member of a oneof may be absent, and a real may not be finite. */
static bool may_be_null(const ProtobufCFieldDescriptor *field)
{
    return (field->type == PROTOBUF_C_TYPE_MESSAGE && field->label != PROTOBUF_C_LABEL_REPEATED) ||
           (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) || field->type == PROTOBUF_C_TYPE_FLOAT ||
           field->type == PROTOBUF_C_TYPE_DOUBLE;
}

static json_t *describe_field(json_t *schemas, const ProtobufCFieldDescriptor *field, bool in_json)
{
    json_t *value = describe_value(schemas, field);
    if (in_json && may_be_null(field))
        value = json_pack("{s[oo]}", "anyOf", value, of_type("null", NULL));
    return field->label == PROTOBUF_C_LABEL_REPEATED
               ? json_pack("{ss so}", "type", "array", "items", value)
               : value;
}

static json_t *refer_to_message(json_t *schemas, const ProtobufCMessageDescriptor *type)
{
    const char *name = type->name + strlen(PACKAGE);
    if (json_object_get(schemas, name) != NULL)
        return refer_to(name);
    json_t *properties = json_object();
    json_object_set_new(schemas, name,
                        json_pack("{ss ss* so}", "type", "object", "description",
                                  rw_definitions_comment(type->name), "properties", properties));
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        json_t *schema = describe_field(schemas, field, true);
        json_object_update_new(
            schema, json_pack("{ss*}", "description", comment_on(type->name, field->name)));
        json_object_set_new(properties, field->name, schema);
    }
    return refer_to(name);
}

/* Those of the path and, where there is no body, the other fields as a query. */
static json_t *describe_parameters(json_t *schemas, const RwMethod *method)
{
    const ProtobufCMessageDescriptor *type = rw_method_request_type(method);
    json_t *parameters = json_array();
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        g_autofree char *slot = g_strdup_printf("{%s}", field->name);
        bool in_path = strstr(method->route, slot) != NULL;
        if (in_path || g_str_equal(method->verb, "GET"))
            json_array_append_new(parameters,
                                  json_pack("{ss ss sb ss* so}", "name", field->name, "in",
                                            in_path ? "path" : "query", "required", in_path,
                                            "description", comment_on(type->name, field->name),
                                            "schema", describe_field(schemas, field, false)));
    }
    return parameters;
}

/* Takes the schema. */
static json_t *describe_body(const char *description, json_t *schema)
{
    return json_pack("{ss s{s{so}}}", "description", description, "content", "application/json",
                     "schema", schema);
}

static json_t *describe_operation(json_t *schemas, const RwMethod *method)
{
    const ProtobufCMethodDescriptor *types =
        protobuf_c_service_descriptor_get_method_by_name(&rw__admin__descriptor, method->name);
    json_t *request = g_str_equal(method->verb, "POST")
                          ? describe_body("The request.", refer_to_message(schemas, types->input))
                          : NULL;
    return json_pack("{ss ss* so so* s{so so}}", "operationId", method->name, "summary",
                     comment_on(rw__admin__descriptor.name, method->name), "parameters",
                     describe_parameters(schemas, method), "requestBody", request, "responses",
                     "200", describe_body("The reply.", refer_to_message(schemas, types->output)),
                     "default", describe_body("A failure.", refer_to("Error")));
}

/* Those that no .proto defines. */
static json_t *own_schemas(void)
{
    json_t *bytes = json_pack("{ss s[o {ss s{so}}]}", "description",
                              "A string if the bytes are UTF-8.", "anyOf", of_type("string", NULL),
                              "type", "object", "properties", "base64", of_type("string", "byte"));
    json_t *error = json_pack("{ss ss s{so so}}", "type", "object", "description",
                              "A gRPC status code, and the cause.", "properties", "code",
                              of_type("integer", NULL), "error", of_type("string", NULL));
    return json_pack("{so so}", "Bytes", bytes, "Error", error);
}

json_t *rw_openapi_describe(void)
{
    json_t *schemas = own_schemas(), *paths = json_object();
    for (const RwMethod *method = rw_admin_methods; method->name != NULL; method++) {
        g_autofree char *verb = g_ascii_strdown(method->verb, -1);
        g_autoptr(json_t) path =
            json_pack("{s{so}}", method->route, verb, describe_operation(schemas, method));
        json_object_update_recursive(paths, path);
    }
    return json_pack("{ss s{ss ss} s[{s[]}] so s{so s{s{ss ss}}}}", "openapi", "3.1.0", "info",
                     "title", "rankwise", "version", RW_VERSION, "security", "token", "paths",
                     paths, "components", "schemas", schemas, "securitySchemes", "token", "type",
                     "http", "scheme", "bearer");
}
