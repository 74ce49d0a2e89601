// What the specification allows and JAX seldom writes. make_spec.py makes a module of each function.

func.func @tuples(%x: tensor<3xf32>, %n: tensor<i32>) -> (tensor<3xf32>, tensor<i32>, tensor<3xf32>) {
  %token = stablehlo.after_all : !stablehlo.token
  %inner = stablehlo.tuple %x, %n : tuple<tensor<3xf32>, tensor<i32>>
  %outer = stablehlo.tuple %token, %inner : tuple<!stablehlo.token, tuple<tensor<3xf32>, tensor<i32>>>
  %again = stablehlo.get_tuple_element %outer[1] : (tuple<!stablehlo.token, tuple<tensor<3xf32>, tensor<i32>>>) -> tuple<tensor<3xf32>, tensor<i32>>
  %y = stablehlo.get_tuple_element %again[0] : (tuple<tensor<3xf32>, tensor<i32>>) -> tensor<3xf32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %loop:3 = stablehlo.while(%i = %zero, %z = %y, %t = %token) : tensor<i32>, tensor<3xf32>, !stablehlo.token
  cond {
    %three = stablehlo.constant dense<3> : tensor<i32>
    %more = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %product = stablehlo.multiply %z, %x : tensor<3xf32>
    stablehlo.return %next, %product, %t : tensor<i32>, tensor<3xf32>, !stablehlo.token
  }
  %is_zero = stablehlo.compare EQ, %n, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %chosen = "stablehlo.if"(%is_zero) ({
    stablehlo.return %x : tensor<3xf32>
  }, {
    stablehlo.return %loop#1 : tensor<3xf32>
  }) : (tensor<i1>) -> tensor<3xf32>
  return %loop#1, %loop#0, %chosen : tensor<3xf32>, tensor<i32>, tensor<3xf32>
}

func.func @bodies(%x: tensor<2x3xf32>, %n: tensor<2x3xi32>) -> (tensor<2x3xf32>, tensor<2x3xi32>, tensor<3x2xi32>) {
  %mapped = "stablehlo.map"(%x, %n) ({
  ^bb0(%a: tensor<f32>, %b: tensor<i32>):
    %c = stablehlo.convert %b : (tensor<i32>) -> tensor<f32>
    %d = stablehlo.atan2 %a, %c : tensor<f32>
    stablehlo.return %d : tensor<f32>
  }) {dimensions = array<i64: 0, 1>} : (tensor<2x3xf32>, tensor<2x3xi32>) -> tensor<2x3xf32>
  %sorted = "stablehlo.sort"(%n) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.compare GT, %b, %a : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }) {dimension = -2 : i64, is_stable = true} : (tensor<2x3xi32>) -> tensor<2x3xi32>
  %none = stablehlo.constant dense<0> : tensor<i32>
  %windows = "stablehlo.reduce_window"(%n, %none) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.xor %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {window_dimensions = array<i64: 2, 2>, base_dilations = array<i64: 2, 1>, window_dilations = array<i64: 1, 2>,
      padding = dense<[[1, 0], [-1, 2]]> : tensor<2x2xi64>} : (tensor<2x3xi32>, tensor<i32>) -> tensor<3x2xi32>
  return %mapped, %sorted, %windows : tensor<2x3xf32>, tensor<2x3xi32>, tensor<3x2xi32>
}

func.func @booleans(%p: tensor<2x3xi1>, %n: tensor<2xi8>) -> (tensor<2x3xi1>, tensor<2x2xi1>, tensor<2x3xi1>, tensor<9xi1>, tensor<2x8xi1>, tensor<2xi8>, tensor<i16>) {
  %q = stablehlo.constant dense<[[true, false, true], [false, false, true]]> : tensor<2x3xi1>
  %less = stablehlo.compare LT, %p, %q : (tensor<2x3xi1>, tensor<2x3xi1>) -> tensor<2x3xi1>
  %dot = stablehlo.dot_general %p, %q, contracting_dims = [1] x [1] : (tensor<2x3xi1>, tensor<2x3xi1>) -> tensor<2x2xi1>
  %all = stablehlo.constant dense<true> : tensor<2x3xi1>
  %clamped = stablehlo.clamp %q, %p, %all : tensor<2x3xi1>
  %nine = stablehlo.constant dense<[true, true, true, true, true, true, true, true, false]> : tensor<9xi1>
  %bits = stablehlo.bitcast_convert %n : (tensor<2xi8>) -> tensor<2x8xi1>
  %bytes = stablehlo.bitcast_convert %bits : (tensor<2x8xi1>) -> tensor<2xi8>
  %word = stablehlo.bitcast_convert %n : (tensor<2xi8>) -> tensor<i16>
  return %less, %dot, %clamped, %nine, %bits, %bytes, %word : tensor<2x3xi1>, tensor<2x2xi1>, tensor<2x3xi1>, tensor<9xi1>, tensor<2x8xi1>, tensor<2xi8>, tensor<i16>
}

func.func @complexes(%z: tensor<4xcomplex<f64>>, %w: tensor<4xcomplex<f64>>) -> (tensor<40xf64>, tensor<40xf64>) {
  %0 = stablehlo.atan2 %z, %w : tensor<4xcomplex<f64>>
  %1 = stablehlo.cbrt %z : tensor<4xcomplex<f64>>
  %2 = stablehlo.logistic %z : tensor<4xcomplex<f64>>
  %3 = stablehlo.maximum %z, %w : tensor<4xcomplex<f64>>
  %4 = stablehlo.sign %z : tensor<4xcomplex<f64>>
  %5 = stablehlo.power %z, %w : tensor<4xcomplex<f64>>
  %6 = stablehlo.rsqrt %z : tensor<4xcomplex<f64>>
  %7 = stablehlo.exponential_minus_one %z : tensor<4xcomplex<f64>>
  %8 = stablehlo.log_plus_one %z : tensor<4xcomplex<f64>>
  %9 = stablehlo.tan %z : tensor<4xcomplex<f64>>
  %all = stablehlo.concatenate %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, dim = 0 : (tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>, tensor<4xcomplex<f64>>) -> tensor<40xcomplex<f64>>
  %real = stablehlo.real %all : (tensor<40xcomplex<f64>>) -> tensor<40xf64>
  %imaginary = stablehlo.imag %all : (tensor<40xcomplex<f64>>) -> tensor<40xf64>
  return %real, %imaginary : tensor<40xf64>, tensor<40xf64>
}

func.func @small_integers(%n: tensor<4xi8>) -> (tensor<32xi8>, tensor<8xi8>, tensor<4xi8>, tensor<4xi8>) {
  %x = stablehlo.constant dense<[-8, -1, 3, 7]> : tensor<4xi4>
  %y = stablehlo.constant dense<[-1, 2, 4, 1]> : tensor<4xi4>
  %0 = stablehlo.add %x, %y : tensor<4xi4>
  %1 = stablehlo.multiply %x, %y : tensor<4xi4>
  %2 = stablehlo.shift_left %x, %y : tensor<4xi4>
  %3 = stablehlo.shift_right_logical %x, %y : tensor<4xi4>
  %4 = stablehlo.shift_right_arithmetic %x, %y : tensor<4xi4>
  %5 = stablehlo.count_leading_zeros %x : tensor<4xi4>
  %6 = stablehlo.popcnt %x : tensor<4xi4>
  %7 = stablehlo.abs %x : tensor<4xi4>
  %all = stablehlo.concatenate %0, %1, %2, %3, %4, %5, %6, %7, dim = 0 : (tensor<4xi4>, tensor<4xi4>, tensor<4xi4>, tensor<4xi4>, tensor<4xi4>, tensor<4xi4>, tensor<4xi4>, tensor<4xi4>) -> tensor<32xi4>
  %wide = stablehlo.convert %all : (tensor<32xi4>) -> tensor<32xi8>
  %halves = stablehlo.bitcast_convert %n : (tensor<4xi8>) -> tensor<4x2xui4>
  %flat = stablehlo.reshape %halves : (tensor<4x2xui4>) -> tensor<8xui4>
  %inverse = stablehlo.not %flat : tensor<8xui4>
  %digits = stablehlo.convert %inverse : (tensor<8xui4>) -> tensor<8xi8>
  %bytes = stablehlo.bitcast_convert %halves : (tensor<4x2xui4>) -> tensor<4xi8>
  %codes = stablehlo.constant dense<[-2, -1, 0, 1]> : tensor<4xi2>
  %values = stablehlo.convert %codes : (tensor<4xi2>) -> tensor<4xi8>
  return %wide, %digits, %bytes, %values : tensor<32xi8>, tensor<8xi8>, tensor<4xi8>, tensor<4xi8>
}

func.func @edges() -> (tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xi1>, tensor<6xf32>) {
  %x = stablehlo.constant dense<[0.0, -0.0, 0x7FC00000, 1.0, 0xFF800000, -2.5]> : tensor<6xf32>
  %y = stablehlo.constant dense<[-0.0, 0.0, 1.0, 0x7FC00000, 3.0, 0x7F800000]> : tensor<6xf32>
  %0 = stablehlo.maximum %x, %y : tensor<6xf32>
  %1 = stablehlo.minimum %x, %y : tensor<6xf32>
  %2 = stablehlo.remainder %x, %y : tensor<6xf32>
  %3 = stablehlo.power %x, %y : tensor<6xf32>
  %4 = stablehlo.sign %x : tensor<6xf32>
  %5 = stablehlo.compare GE, %x, %y : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xi1>
  %6 = stablehlo.round_nearest_afz %x : tensor<6xf32>
  return %0, %1, %2, %3, %4, %5, %6 : tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xi1>, tensor<6xf32>
}

func.func @convolutions(%x: tensor<2x5x2xi64>, %k: tensor<2x2x4xi64>, %y: tensor<1x3x2x3x2x2xf32>, %l: tensor<2x1x2x2x2x2xf32>, %v: tensor<2x3xf32>) -> (tensor<1x4x4xi64>, tensor<1x2x2x2x1x2xf32>, tensor<2x2xf32>, tensor<2x0x4xi64>) {
  %large = stablehlo.constant dense<1000000007> : tensor<2x5x2xi64>
  %wide = stablehlo.multiply %x, %large : tensor<2x5x2xi64>
  %0 = stablehlo.convolution(%wide, %k) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
      window = {stride = [2], pad = [[-1, 1]], lhs_dilate = [2], rhs_dilate = [2], reverse = [true]}
      {batch_group_count = 2 : i64, feature_group_count = 1 : i64} : (tensor<2x5x2xi64>, tensor<2x2x4xi64>) -> tensor<1x4x4xi64>
  %1 = stablehlo.convolution(%y, %l) dim_numbers = [b, 0, 1, 2, 3, f]x[0, 1, 2, 3, i, o]->[b, 0, 1, 2, 3, f], window = {stride = [2, 1, 1, 1], pad = [[1, 0], [0, 0], [0, 0], [0, 0]]}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x3x2x3x2x2xf32>, tensor<2x1x2x2x2x2xf32>) -> tensor<1x2x2x2x1x2xf32>
  %2 = stablehlo.convolution(%v, %v) dim_numbers = [b, f]x[o, i]->[b, f], window = {}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x2xf32>
  %3 = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {rhs_dilate = [7]}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x5x2xi64>, tensor<2x2x4xi64>) -> tensor<2x0x4xi64>
  return %0, %1, %2, %3 : tensor<1x4x4xi64>, tensor<1x2x2x2x1x2xf32>, tensor<2x2xf32>, tensor<2x0x4xi64>
}

func.func @dynamic_forms(%x: tensor<2x3xf32>) -> (tensor<4x2x3xf32>, tensor<3x2xui8>, tensor<3x6xf32>, tensor<3x2xf32>, tensor<i32>) {
  %sizes = stablehlo.constant dense<[4, 2, 3]> : tensor<3xui8>
  %0 = stablehlo.dynamic_broadcast_in_dim %x, %sizes, dims = [1, 2] : (tensor<2x3xf32>, tensor<3xui8>) -> tensor<4x2x3xf32>
  %shape = stablehlo.constant dense<[3, 2]> : tensor<2xi32>
  %1 = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<2xi32>) -> tensor<3x2xui8>
  %value = stablehlo.constant dense<7.0> : tensor<f32>
  %low = stablehlo.constant dense<[1, -1]> : tensor<2xi32>
  %more = stablehlo.constant dense<[0, 1]> : tensor<2xi32>
  %high = stablehlo.constant dense<[0, 2]> : tensor<2xi32>
  %2 = stablehlo.dynamic_pad %x, %value, %low, %high, %more : (tensor<2x3xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<3x6xf32>
  %3 = stablehlo.dynamic_reshape %x, %shape : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  %4 = stablehlo.get_dimension_size %0, dim = 2 : (tensor<4x2x3xf32>) -> tensor<i32>
  return %0, %1, %2, %3, %4 : tensor<4x2x3xf32>, tensor<3x2xui8>, tensor<3x6xf32>, tensor<3x2xf32>, tensor<i32>
}

// These have no recorded results.

func.func @checks(%x: tensor<2xf32>, %n: tensor<2xi32>) -> tensor<2xf32> {
  %y = stablehlo.constant dense<[1.0, 0x7FC00000]> : tensor<2xf32>
  %m = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  stablehlo.custom_call @check.expect_almost_eq(%x, %y) {has_side_effect = true} : (tensor<2xf32>, tensor<2xf32>) -> ()
  stablehlo.custom_call @check.expect_close(%x, %y) {has_side_effect = true, max_ulp_difference = 3 : i64} : (tensor<2xf32>, tensor<2xf32>) -> ()
  stablehlo.custom_call @check.expect_eq(%n, %m) {has_side_effect = true} : (tensor<2xi32>, tensor<2xi32>) -> ()
  return %x : tensor<2xf32>
}

func.func @unknown_call(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.custom_call @my_kernel(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

func.func @unknown_op(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.constant dense<1.0> : tensor<2xf32>
  %token = stablehlo.after_all : !stablehlo.token
  %sent = "stablehlo.outfeed"(%y, %token) : (tensor<2xf32>, !stablehlo.token) -> !stablehlo.token
  return %x : tensor<2xf32>
}

func.func @batch_norms(%x: tensor<2x3x2xf32>, %v: tensor<3xf32>) -> (tensor<2x3x2xf32>, tensor<3xf32>, tensor<2x3x2xf32>, tensor<2x3x2xf32>, tensor<3xf32>, tensor<3xf32>) {
  %0:3 = "stablehlo.batch_norm_training"(%x, %v, %v) {epsilon = 0.25 : f32, feature_index = 1 : i64} : (tensor<2x3x2xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<2x3x2xf32>, tensor<3xf32>, tensor<3xf32>)
  %1 = "stablehlo.batch_norm_inference"(%x, %v, %0#1, %v, %0#2) {epsilon = 0.25 : f32, feature_index = 1 : i64} : (tensor<2x3x2xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3x2xf32>
  %2:3 = "stablehlo.batch_norm_grad"(%x, %v, %0#1, %0#2, %1) {epsilon = 0.25 : f32, feature_index = 1 : i64} : (tensor<2x3x2xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<2x3x2xf32>) -> (tensor<2x3x2xf32>, tensor<3xf32>, tensor<3xf32>)
  return %0#0, %0#2, %1, %2#0, %2#1, %2#2 : tensor<2x3x2xf32>, tensor<3xf32>, tensor<2x3x2xf32>, tensor<2x3x2xf32>, tensor<3xf32>, tensor<3xf32>
}

func.func @tupled_calls(%a: tensor<3x3xf32>) -> (tensor<3xf32>, tensor<3x3xf32>, tensor<3xi32>) {
  %system = stablehlo.custom_call @Eigh(%a) {backend_config = "1,1,15,0.000010"} : (tensor<3x3xf32>) -> tuple<tensor<3x3xf32>, tensor<3xf32>>
  %0 = stablehlo.get_tuple_element %system[1] : (tuple<tensor<3x3xf32>, tensor<3xf32>>) -> tensor<3xf32>
  %lu = stablehlo.custom_call @LuDecomposition(%a) : (tensor<3x3xf32>) -> tuple<tensor<3x3xf32>, tensor<3xi32>, tensor<3xi32>>
  %1 = stablehlo.get_tuple_element %lu[0] : (tuple<tensor<3x3xf32>, tensor<3xi32>, tensor<3xi32>>) -> tensor<3x3xf32>
  %2 = stablehlo.get_tuple_element %lu[2] : (tuple<tensor<3x3xf32>, tensor<3xi32>, tensor<3xi32>>) -> tensor<3xi32>
  return %0, %1, %2 : tensor<3xf32>, tensor<3x3xf32>, tensor<3xi32>
}

func.func @quantized(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>, tensor<3x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>) {
  %q = stablehlo.uniform_quantize %x : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i8:f32, 0.03:-3>>
  %sum = stablehlo.add %q, %q : (tensor<2x3x!quant.uniform<i8:f32, 0.03:-3>>, tensor<2x3x!quant.uniform<i8:f32, 0.03:-3>>) -> tensor<2x3x!quant.uniform<i8:f32, 0.02:5>>
  %0 = stablehlo.uniform_dequantize %sum : (tensor<2x3x!quant.uniform<i8:f32, 0.02:5>>) -> tensor<2x3xf32>
  %each = stablehlo.uniform_quantize %x : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<u8:f32:0, {0.01:128, 0.5:200}>>
  %1 = stablehlo.uniform_dequantize %each : (tensor<2x3x!quant.uniform<u8:f32:0, {0.01:128, 0.5:200}>>) -> tensor<2x3xf32>
  %turned = stablehlo.transpose %q, dims = [1, 0] : (tensor<2x3x!quant.uniform<i8:f32, 0.03:-3>>) -> tensor<3x2x!quant.uniform<i8:f32, 0.03:-3>>
  %2 = stablehlo.uniform_dequantize %turned : (tensor<3x2x!quant.uniform<i8:f32, 0.03:-3>>) -> tensor<3x2xf32>
  %c = stablehlo.constant() {value = dense<[[1, -2, 3], [100, -100, 0]]> : tensor<2x3xi8>} : () -> tensor<2x3x!quant.uniform<i8:f32, 0.03:-3>>
  %most = stablehlo.maximum %q, %c : tensor<2x3x!quant.uniform<i8:f32, 0.03:-3>>
  %3 = stablehlo.uniform_dequantize %most : (tensor<2x3x!quant.uniform<i8:f32, 0.03:-3>>) -> tensor<2x3xf32>
  %weights = stablehlo.constant() {value = dense<[[1, -8], [7, -2], [0, 3]]> : tensor<3x2xi4>} : () -> tensor<3x2x!quant.uniform<i4:f32:1, {0.5, 2.0}>>
  %4 = stablehlo.dot_general %x, %weights, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<3x2x!quant.uniform<i4:f32:1, {0.5, 2.0}>>) -> tensor<2x2xf32>
  return %0, %1, %2, %3, %4 : tensor<2x3xf32>, tensor<2x3xf32>, tensor<3x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>
}
