import { Notice, Said } from "../controls";

export function Failure({ error }: { error?: Error }) {
  return (
    error && (
      <div role="alert">
        <Notice tone="bad">
          <Said text={error.message} />
        </Notice>
      </div>
    )
  );
}
