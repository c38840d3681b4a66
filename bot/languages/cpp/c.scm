(function_definition declarator: (_) @name) @function
(declaration
  declarator: [(function_declarator) (pointer_declarator declarator: (function_declarator))] @name) @declaration
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @struct
(enum_specifier name: (_) @name body: (_)) @enum
(type_definition declarator: (_) @name) @type
(preproc_function_def name: (_) @name) @macro
(preproc_def name: (_) @name value: (_)) @variable
(translation_unit (declaration declarator: (init_declarator) @name) @variable)

(preproc_include path: (_) @import)
