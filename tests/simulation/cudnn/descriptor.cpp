#include "simulation/cudnn/descriptor.hpp"

#include <algorithm>

#include "simulation/cudnn/engines.hpp"

namespace restride::simulation {
namespace {

bool needs_gpu(cudnnBackendDescriptorType_t kind) {
  return kind == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR || kind == CUDNN_BACKEND_ENGINE_DESCRIPTOR ||
         kind == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR || kind == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
}

std::size_t size_of(cudnnBackendAttributeType_t type) {
  switch (type) {
    case CUDNN_TYPE_BOOLEAN:
    case CUDNN_TYPE_CHAR:
      return 1;
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR:
      return 8;
    case CUDNN_TYPE_FRACTION:
      return sizeof(cudnnFraction_t);
    default:
      return 4;
  }
}

Descriptor& from(cudnnBackendDescriptor_t descriptor) {
  require(descriptor != nullptr, CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "a descriptor is null");
  return *static_cast<Descriptor*>(descriptor);
}

/// Fills descriptors that the caller has created.
std::int64_t give_children(const Attribute& attribute, std::int64_t room, void* elements) {
  const std::int64_t count = std::min(room, std::ssize(attribute.children));
  for (std::int64_t i = 0; i < count; ++i) {
    Descriptor& target = from(static_cast<cudnnBackendDescriptor_t*>(elements)[i]);
    require(target.kind == attribute.children[i]->kind, CUDNN_STATUS_BAD_PARAM,
            "the descriptor to fill is of the wrong kind");
    target.attributes = attribute.children[i]->attributes;
    target.finalized = true;
  }
  return count;
}

/// Returns how many elements it wrote, or with no room, how many there are.
std::int64_t give(const Attribute& attribute, std::int64_t room, void* elements) {
  if (attribute.type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    return room == 0 ? std::ssize(attribute.children) : give_children(attribute, room, elements);
  }
  const auto size = static_cast<std::int64_t>(size_of(attribute.type));
  const std::int64_t count = std::ssize(attribute.bytes) / size;
  std::copy_n(attribute.bytes.begin(), std::min(room, count) * size, static_cast<std::byte*>(elements));
  return room == 0 ? count : std::min(room, count);
}

}  // namespace

Attribute Attribute::of(const std::vector<Descriptor>& descriptors) {
  Attribute attribute{CUDNN_TYPE_BACKEND_DESCRIPTOR};
  for (const Descriptor& descriptor : descriptors) {
    attribute.children.push_back(std::make_shared<Descriptor>(descriptor));
  }
  return attribute;
}

const Attribute& Descriptor::at(cudnnBackendAttributeName_t name) const {
  require(has(name), CUDNN_STATUS_BAD_PARAM, "a descriptor of kind ", int{kind}, " has no attribute ", int{name});
  return attributes.at(name);
}

const Descriptor& Descriptor::child(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t wanted) const {
  const auto& children = at(name).children;
  require(children.size() == 1 && children[0]->kind == wanted, CUDNN_STATUS_BAD_PARAM, "attribute ", int{name},
          " takes one descriptor of kind ", int{wanted});
  return *children[0];
}

double Descriptor::number(cudnnBackendAttributeName_t name, double fallback) const {
  if (!has(name)) {
    return fallback;
  }
  return at(name).type == CUDNN_TYPE_DOUBLE ? value<double>(name) : value<float>(name);
}

const Descriptor& finalized(cudnnBackendDescriptor_t descriptor) {
  require(from(descriptor).finalized, CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED, "a descriptor of kind ",
          int{from(descriptor).kind}, " is not finalized");
  return from(descriptor);
}

}  // namespace restride::simulation

using namespace restride::simulation;

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind, cudnnBackendDescriptor_t* descriptor) {
  return answer([&] {
    require(descriptor != nullptr, CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "there is no place for the descriptor");
    Descriptor fresh{kind};
    if (!needs_gpu(kind)) {
      check(RESTRIDE_REAL(cudnnBackendCreateDescriptor)(kind, &fresh.real));
    }
    *descriptor = new Descriptor(fresh);
  });
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  const std::unique_ptr<Descriptor> owner(static_cast<Descriptor*>(descriptor));
  return owner && owner->real != nullptr ? RESTRIDE_REAL(cudnnBackendDestroyDescriptor)(owner->real)
                                         : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count, const void* elements) {
  return answer([&] {
    Descriptor& target = from(descriptor);
    require(!target.finalized, CUDNN_STATUS_NOT_INITIALIZED, "a finalized descriptor cannot be changed");
    require(count == 0 || (count > 0 && elements != nullptr), CUDNN_STATUS_BAD_PARAM, "attribute ", int{name},
            " is given no elements");
    Attribute attribute{type};
    std::vector<cudnnBackendDescriptor_t> real_children;
    if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
      for (std::int64_t i = 0; i < count; ++i) {
        const Descriptor& child = finalized(static_cast<const cudnnBackendDescriptor_t*>(elements)[i]);
        attribute.children.push_back(std::make_shared<Descriptor>(child));
        real_children.push_back(child.real);
      }
      elements = real_children.data();
    } else {
      const auto* first = static_cast<const std::byte*>(elements);
      attribute.bytes.assign(first, first + (count * size_of(type)));
    }
    if (target.real == nullptr) {
      check_settable(target.kind, name, type);
    } else if (type != CUDNN_TYPE_HANDLE) {
      check(RESTRIDE_REAL(cudnnBackendSetAttribute)(target.real, name, type, count, elements));
    }
    target.attributes[name] = std::move(attribute);
  });
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  return answer([&] {
    Descriptor& target = from(descriptor);
    require(!target.finalized, CUDNN_STATUS_BAD_PARAM, "the descriptor is already finalized");
    if (target.real != nullptr) {
      check(RESTRIDE_REAL(cudnnBackendFinalize)(target.real));
    }
    complete(target);
    target.finalized = true;
  });
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t room, int64_t* count, void* elements) {
  return answer([&] {
    const Descriptor& source = finalized(descriptor);
    if (source.real != nullptr && !source.has(name) && type != CUDNN_TYPE_BACKEND_DESCRIPTOR) {
      check(RESTRIDE_REAL(cudnnBackendGetAttribute)(source.real, name, type, room, count, elements));
      return;
    }
    require(source.at(name).type == type, CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, "attribute ", int{name},
            " is not of type ", int{type});
    require(room == 0 || (room > 0 && elements != nullptr), CUDNN_STATUS_BAD_PARAM, "there is no room for attribute ",
            int{name});
    const std::int64_t given = give(source.at(name), room, elements);
    if (count != nullptr) {
      *count = given;
    }
  });
}
