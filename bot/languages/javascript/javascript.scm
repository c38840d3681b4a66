(class_declaration name: (_) @name) @class
(class name: (_) @name) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @method
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(assignment_expression
  left: [(identifier) (member_expression)] @name
  right: [(arrow_function) (function_expression)]) @function
(pair key: (property_identifier) @name value: (function_expression)) @function
(class_body (_ (property_identifier) @name value: (arrow_function)) @method)

; Values at the top of a file, other than functions and what it only imports.
(program (_ (variable_declarator name: (identifier) @name value: (_) @_value) @variable)
  (#not-match? @_value "^require\\("))
(export_statement (_ (variable_declarator name: (identifier) @name) @variable))

(call_expression
  function: (identifier) @_call
  arguments: (arguments . [(string) (template_string)] @name [(arrow_function) (function_expression)])
  (#any-of? @_call "describe" "suite" "it" "test")) @test

(import_statement source: (_) @import)
(export_statement source: (_) @import)
(call_expression function: (import) arguments: (arguments . (string) @import))
(call_expression
  function: (identifier) @_call
  arguments: (arguments . (string) @import)
  (#eq? @_call "require"))
