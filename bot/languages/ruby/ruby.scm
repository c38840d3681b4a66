(class name: (_) @name) @class
(module name: (_) @name) @module
(method name: (_) @name) @method
(singleton_method name: (_) @name) @method
(assignment left: (constant) @name) @variable
(call
  method: (identifier) @_call
  arguments: (argument_list . (string) @name)
  block: (_)
  (#match? @_call "^(describe|context|it|specify|test)$")) @test

(call
  method: (identifier) @_call
  arguments: (argument_list (string . (string_content) @import .))
  (#match? @_call "^(require|require_relative|autoload)$"))
