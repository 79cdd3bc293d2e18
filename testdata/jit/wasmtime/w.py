import wasmtime, sys
c = wasmtime.Config(); c.profiler = sys.argv[1]
s = wasmtime.Store(wasmtime.Engine(c))
m = wasmtime.Module(s.engine, '''(module
 (func $step (param i32) (result i32)
  (block (block (block (block (br_table 0 1 2 3 (i32.and (local.get 0) (i32.const 3))))
   (return (i32.const 7))) (return (i32.mul (local.get 0) (local.get 0)))) (return (i32.const 1))) (i32.const 9))
 (func $sum (export "sum") (param i32) (result i32) (local i32)
  (loop (local.set 1 (i32.add (local.get 1) (call $step (local.get 0))))
   (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))) (local.get 1)))''')
print(wasmtime.Instance(s, m, []).exports(s)["sum"](s, 200000000))
