// The fusions, one a file. All are for float32.
#pragma once

#include "compiler/fuse/rewriter.h"

namespace ab::fuse {

// The arithmetic of compiler/range_rounding.h, to _RoundToRange.
void FuseRangeRoundings(Rewriter& rewriter);

// Sigmoid, Relu6 and Erfc from their arithmetic, and nothing for what changes nothing.
void FuseIdioms(Rewriter& rewriter);

// A reduction of the last axis, and the reshape that brings that back, to one with `keep_dims`.
void KeepReducedAxes(Rewriter& rewriter);

// Mean and Softmax from their arithmetic.
void FuseStatistics(Rewriter& rewriter);

// A slice of a concatenation or a stack, to the parts that it was made of; one of a product's rows,
// to a product of those rows.
void SliceEarly(Rewriter& rewriter);

// Moves transposes past elementwise steps, and merges those that meet.
void CancelTransposes(Rewriter& rewriter);

// A convolution between SpaceToBatchND and BatchToSpaceND, to a dilated one.
void FuseDilations(Rewriter& rewriter);

// A transposed convolution whose window is its stride, to a pointwise one and DepthToSpace.
void FuseTiledTransposedConvolutions(Rewriter& rewriter);

// The arithmetic that rounds to a quantized tensor's steps, with a ReLU before it, to _Activation.
void FuseRoundings(Rewriter& rewriter);

// Leaky and parametric ReLUs, from their arithmetic, to one step.
void FuseRectifiers(Rewriter& rewriter);

// Swish, hard swish and both forms of GELU, from their arithmetic, to _Activation.
void FuseActivations(Rewriter& rewriter);

// Normalisation over the last axis, to _LayerNorm.
void FuseLayerNorms(Rewriter& rewriter);

// softmax(Q K') V with its scale, mask and transposes, to _Attention.
void FuseAttention(Rewriter& rewriter);

// A transpose of a product's right factor, to the product's own attribute for that.
void FuseTransposedFactors(Rewriter& rewriter);

// Padding with zeros between a ReLU and a MaxPool, to the pool's own padding.
void FusePoolPadding(Rewriter& rewriter);

// A scale that is being trained after a convolution, into its filter, with the gradients to match.
void MoveTrainedScales(Rewriter& rewriter);

// A matrix product or a convolution with the padding before it and the scale, bias, residual and
// activation after it, to _Dense, _Conv2D or _DepthwiseConv2D. Those with constant weights get the
// precision, and a _Dense is told if only the place of each row's largest element is wanted.
void FuseEpilogues(Rewriter& rewriter);

// A slice of some tokens, to before the products, norms and attention that only it needs.
void PickTokensEarly(Rewriter& rewriter);

// The strides of pointwise convolutions, to the layers before them.
void RaiseStrides(Rewriter& rewriter);

// The steps between a quantized model's roundings, to steps that read and write bytes.
void FuseBytes(Rewriter& rewriter);

// An average pool after a pointwise convolution, or a global mean after a product, to one before
// it.
void AverageEarly(Rewriter& rewriter);

// The concatenation, scale, bias and activation before a convolution or a pool, to _Join.
void FuseJoins(Rewriter& rewriter);

// A depthwise convolution with the pointwise ones around it, and light layers with large images
// between them, to _ConvChain.
void FuseChains(Rewriter& rewriter);

// Makes a convolution with few output channels compute several pixels at once, to fill a vector.
void WidenThinConvolutions(Rewriter& rewriter);

// What is left of the elementwise steps, in groups, to _Elementwise.
void FuseElementwise(Rewriter& rewriter);

// Multiplies a loop's whole input sequence by its weights before the loop, as one GEMM.
void HoistInputProjections(Program& program);

// Packs the weights that a loop multiplies by before the loop, if they are no constants.
void PackInvariantWeights(Program& program);

}  // namespace ab::fuse
