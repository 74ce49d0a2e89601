// Ops that read a whole data set.
#include "dataset/define.h"
#include "ops/list/containers.h"
#include "ops/table/table.h"

namespace ab::dataset {
namespace {

void Reduce(Call& call) {
  const Arguments in(call);
  const BoundFunction f = in.Function("f");
  Element state = in.List("initial_state");
  Iterator source(in.Input());
  while (MaybeElement element = source.Next(call.environment())) {
    std::ranges::move(*element, std::back_inserter(state));
    state = f(std::move(state), call.environment());
    RequireTypes("the next state", state, call.attrs().GetTypes("Tstate"));
  }
  SetElement(call, std::move(state));
}

const Op kReduceDataset =
    Define(fmt::format("ReduceDataset(input_dataset: variant, initial_state: Tstate, "
                       "other_arguments: Targuments) -> (components: output_types) where f: func; "
                       "Tstate: list(type) >= 1; Targuments: list(type) >= 0; "
                       "use_inter_op_parallelism: bool = true; {}",
                       kUsualAttrs))
        .Stateful()
        .Expand(LowerFunctions)
        .AllocatesOutputs()
        .Shape(ElementShapes)
        .Kernel(Reduce);

const Op kDatasetToSingleElement =
    Define(fmt::format("DatasetToSingleElement(dataset: variant) -> (components: output_types) "
                       "where {}",
                       kUsualAttrs))
        .Stateful()
        .AllocatesOutputs()
        .Shape(ElementShapes)
        .Kernel([](Call& call) {
          Iterator source(DatasetIn(call.input(0)));
          MaybeElement only = source.Next(call.environment());
          if (!only) throw InvalidArgument("the data set is empty, but must have one element");
          Require(!source.Next(call.environment()), "the data set has more than one element");
          SetElement(call, std::move(*only));
        });

const Op kDatasetCardinality =
    Define(
        "DatasetCardinality(input_dataset: variant) -> (cardinality: int64) "
        "where cardinality_options: string = ''")
        .Shape(ScalarShape)
        .Kernel([](Call& call) {
          call.output(0).scalar<int64_t>() = DatasetIn(call.input(0))->size();
        });

void InitializeTable(Call& call) {
  Table& table = call.input(0).object<Table>();
  const Table::Type& type = table.type();
  Require(!type.is_mutable, "a mutable table is not initialized. Use LookupTableImportV2.");
  const DatasetPtr dataset = DatasetIn(call.input(1));
  Require(dataset->types() == std::vector{type.key, type.value},
          "each element must be a key of {} and a value of {}", type.key, type.value);
  std::vector<Tensor> keys;
  std::vector<Tensor> values;
  Iterator source(dataset);
  while (MaybeElement entry = source.Next(call.environment())) {
    keys.push_back(std::move(entry->front()));
    values.push_back(std::move(entry->back()));
  }
  table.Import(StackItems(type.key, {}, keys), StackItems(type.value, {}, values));
}

const Op kInitializeTableFromDataset =
    Define("InitializeTableFromDataset(table_handle: resource, dataset: variant) -> ()")
        .Stateful()
        .Kernel(InitializeTable);

}  // namespace
}  // namespace ab::dataset
